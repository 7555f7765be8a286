"""A tiny study through the real Snakefile."""

import hashlib
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import torch
from support import CPU, NOTHING, finished, shows_data, snakemake

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.models.classifier import load_classifier
from stylebench.plan.plan import Plan
from stylebench.report.figures.charts import panels, with_legend
from stylebench.store.layout import result_of


def read(folder, name):
    return pd.read_csv(folder / "results/tiny" / name, keep_default_na=False, na_values=[""])


def plan_and_tests(study):
    plan = Plan.load(study / "results/_store/studies/tiny/plan.json")
    return plan, Dataset.load(study / result_of(plan.samples.named["data"])).tests


def test_it_shows_progress_and_ends_with_the_main_table(study):
    output = (study / "output.txt").read_text("utf-8")
    assert "epoch 2/2" in output
    assert "Warning" not in output
    ending = output.partition("(100%) done")[2]
    assert (study / "results/tiny/tables/main.md").read_text("utf-8") in ending
    assert "results/tiny/" in ending


def test_metrics_are_tidy_and_complete(study):
    metrics, keys = read(study, "metrics.csv"), ["dataset", "model", "method", "seed", "split"]
    assert list(metrics)[:7] == [*keys, "metric", "value"]
    wide = metrics.pivot(index=keys, columns="metric", values="value")
    fusion = {f"fusion_{measure}_m{m}" for measure in ("top1", "gain", "beta") for m in (1, 2)}
    attacks = {"fgsm_top1_eps0", "fgsm_top1_eps8", "pgd_top1_eps8"}
    assert set(wide) == {"top1", "top5", "ece", "styled_unseen_top1", *attacks, *fusion}
    assert len(wide.dropna()) == 2 * 2 * 2
    assert wide["fgsm_top1_eps0"].equals(wide["top1"])
    base_test = read(study, "sweep.csv").query("beta == 1 and rounds == 2").set_index(keys)["value"]
    assert base_test.to_dict() == wide["top1"].to_dict()


def test_the_main_table_is_the_accuracy_of_the_stored_networks(study):
    plan, tests = plan_and_tests(study)
    images, labels = tests["conflict"]
    runs = [run for run in plan.runs if run.method == "NA"]
    models = [load_classifier(study / result_of(run.train), CPU) for run in runs]
    correct = torch.cat([model(images / 255).argmax(1) == labels for model in models])
    row = read(study, "tables/main.csv").set_index(["method", "split"]).loc["NA", "conflict"]
    assert (row["mean"], row["seeds"]) == (pytest.approx(100 * correct.float().mean().item()), 2)


def test_the_sweep_and_the_gain_follow_from_the_stored_logits(study):
    plan, tests = plan_and_tests(study)
    labels = tests["test"].labels
    sweep = read(study, "sweep.csv").query("split == 'test' and beta == 0")
    sweep = sweep.set_index(["method", "seed", "rounds"])["value"]
    for run in plan.runs:
        first, second = storage.load(study / result_of(run.steps["fusion"]), "fusion").tensors[
            "last/test"
        ]
        for rounds, logits in {1: first, 2: first + second}.items():
            top1 = 100 * (logits.argmax(1) == labels).float().mean().item()
            assert sweep[run.method, run.seed, rounds] == pytest.approx(top1)
    keys = ["method", "seed", "split"]
    wide = read(study, "metrics.csv").pivot(index=keys, columns="metric", values="value")
    assert list(wide["fusion_gain_m2"]) == pytest.approx(
        list(wide["fusion_top1_m2"] - wide["top1"])
    )


def test_figures_are_drawn(study):
    figures = list(study.glob("results/tiny/figures/*.png"))
    assert {"augmentations", "decoder", "curves", "fgsm", "fusion"} <= {f.stem for f in figures}
    assert [figure.name for figure in figures if not shows_data(figure)] == []


def test_an_empty_chart_does_not_pass_for_a_drawn_one(tmp_path):
    figure, (ax,) = panels(1, 1, "A title")
    ax.plot([], [], color="red", label="mixup")
    with_legend(figure, "method").savefig(tmp_path / "empty.png")
    assert not shows_data(tmp_path / "empty.png")


def test_a_dry_run_during_a_study_does_not_pass_its_reports_off_as_its_own(copy):
    (running,) = copy.glob("results/_store/plans/*.json")
    fewer = ("--config", "seeds=[1]", "--dry-run", "--", "results/tiny/metrics.csv")
    snakemake(copy, *fewer)
    job = [sys.executable, "-m", "stylebench.runner", running, "metrics", "log"]
    subprocess.run(job, cwd=copy, check=True)
    assert NOTHING not in snakemake(copy, *fewer)


def test_a_setting_changed_and_changed_back_updates_the_tables_and_trains_nothing(copy):
    table, steps = copy / "results/tiny/tables/main.csv", finished(copy)
    target = str(table.relative_to(copy))
    original = table.read_text()
    snakemake(copy, "--config", "seeds=[1]", "--", target)
    assert set(pd.read_csv(table)["seeds"]) == {1}
    shutil.rmtree(copy / ".snakemake")
    snakemake(copy, "--", target)
    assert table.read_text() == original
    assert finished(copy) == steps


def test_from_a_fresh_clone_on_one_core_the_same_seed_gives_the_same_numbers(study, tmp_path):
    # A clone holds the committed tables but no runs; the tables must not pass for up to date.
    shutil.copytree(study / "results/tiny", tmp_path / "results/tiny")
    options = "--cores", "1", "--config", "seeds=[1]", "--", "results/tiny/metrics.csv"
    snakemake(tmp_path, *options, PYTHONHASHSEED="random")  # so each job is a new interpreter
    for name in ("metrics.csv", "curves.csv"):
        expected = read(study, name).query("seed == 1").reset_index(drop=True)
        pd.testing.assert_frame_equal(read(tmp_path, name), expected, check_exact=True)


def test_fusion_rounds_and_seeds_have_fresh_styles(study):
    paths = study.glob("results/_store/stylised/*/test-0000.safetensors")
    copies = torch.cat([storage.load(path, "copies").tensors["copies"] for path in paths])
    assert len(copies.unique(dim=0)) == 2 * (2 + 1)  # the last is in unseen styles


def test_a_collapsed_decoder_stops_before_a_classifier_trains_on_it(copy):
    runs = finished(copy, "train")
    output = snakemake(copy, "--config", "style={depth: relu4_1, decoder: {steps: 2}}", fails=True)
    assert output.count("The decoder loses the content") == 1
    assert "Traceback" not in output
    assert finished(copy, "train") == runs


def test_a_runs_evaluations_share_a_job_and_one_that_fails_or_waits_stops_no_other(copy):
    output = (copy / "output.txt").read_text("utf-8")
    assert len(re.findall(r"^Job \d+: evaluate: ", output, re.MULTILINE)) == 4
    assert len(finished(copy, "fusion")) == 8
    for step in [*finished(copy, "clean"), *finished(copy, "fgsm")]:
        shutil.rmtree(copy / step)
    study = ["--config", "seeds=[0]", "style={depth: relu4_1, decoder: {steps: 2}}"]
    assert "2 evaluation(s) shared a job" in snakemake(copy, *study, fails=True)
    assert not finished(copy, "clean")
    assert "shared a job" not in snakemake(copy, *study, fails=True)
    assert len(finished(copy, "clean")) == len(finished(copy, "fgsm")) == 1

    for path in copy.glob("results/_store/stylised/*seed1*/test-0000.safetensors"):
        path.unlink()
    for step in finished(copy, "fusion"):
        shutil.rmtree(copy / step)
    assert "can't be read" in snakemake(copy, "--config", "seeds=[1]", fails=True)
    assert (len(finished(copy, "fgsm")), len(finished(copy, "fusion"))) == (3, 0)


def test_a_trained_stylizers_file_takes_the_place_of_pretraining_and_captions_say_so(study, here):
    shutil.copy(study / "results/tiny/style/stylizer.safetensors", "mine.safetensors")
    style = "style={weights: mine.safetensors, depth: relu4_1, encoder: {architecture: vgg19}}"
    snakemake(here, "--config", "seeds=[1]", style)
    assert not [*finished(here, "encoder"), *finished(here, "decoder")]
    checksum = hashlib.sha256((here / "mine.safetensors").read_bytes()).hexdigest()[:12]
    table = (here / "results/tiny/tables/main.md").read_text("utf-8")
    assert "exact vgg16 stylizer at relu1_1" in table
    assert f"not trained here: it is the file mine.safetensors, SHA-256 {checksum}." in table
    expected = read(study, "metrics.csv").query("seed == 1").reset_index(drop=True)
    pd.testing.assert_frame_equal(read(here, "metrics.csv"), expected, check_exact=True)


def test_a_diverged_run_stops_no_other_and_never_reaches_a_table(copy):
    metrics, runs = read(copy, "metrics.csv"), finished(copy, "train")
    methods = "{wild: {augmix: {consistency_weight: 1e300}}, new: {mixup: {}}}"
    study = ["--config", "seeds=[0]", f"methods={methods}", "fusion={methods: [baseline]}"]
    output = snakemake(copy, *study, fails=True)
    assert output.count("The loss is not finite") == 1
    (log,) = copy.glob("results/_store/train/*augmix*/log.txt")
    assert f"log: {log.relative_to(copy)}" in output.partition("The loss is not finite")[2]
    (new,) = finished(copy, "train").keys() - runs.keys()
    assert "-mixup-" in new.name
    assert read(copy, "metrics.csv").equals(metrics)

    table = "results/tiny/tables/main.md"
    snakemake(copy, *study, "partial=true", "--", table)
    assert set(read(copy, "tables/main.csv")["method"]) == {"baseline", "NA", "new"}
    assert "left out in whole or in part: wild seed 0." in (copy / table).read_text("utf-8")


def test_missing_weights_give_one_message(copy):
    overrides = "style={encoder: {architecture: vgg19}}"
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(copy / "empty")}
    output = snakemake(copy, "--config", overrides, fails=True, **offline)
    assert output.count("set style.encoder.weights to that file") == 1
    assert "Traceback" not in output


def test_a_missing_judge_gives_one_message_and_no_pretraining_begins(copy):
    (copy / "results/_store/judge.safetensors").unlink()
    begun = set(copy.glob("results/_store/decoder/*/begun.json"))
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(copy / "empty")}
    output = snakemake(copy, "--config", "style={decoder: {steps: 201}}", fails=True, **offline)
    assert output.count("set style.judge to that file") == 1
    assert "Traceback" not in output
    assert set(copy.glob("results/_store/decoder/*/begun.json")) == begun


def test_a_misspelt_setting_is_refused_before_anything_is_written(tmp_path):
    output = snakemake(tmp_path, "--config", "training={epoch: 3}", fails=True)
    assert "training.epoch: No such setting" in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


def test_the_demo_is_the_default_study(tmp_path):
    jobs = " ".join(snakemake(tmp_path, "--dry-run", study=None).split())
    assert " train 33 " in jobs
    assert "as digits-convnet-baseline-seed0-" in jobs
    assert not (tmp_path / "results").exists()
