"""A tiny study through the real Snakefile."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from PIL import Image

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.models.classifier import load_classifier
from stylebench.plan.steps import Plan, result_of
from stylebench.report.tracking import MlflowClient

ROOT = Path(__file__).parents[1]
TINY = ROOT / "tests" / "tiny.yaml"
NOTHING = "Nothing to be done"


def snakemake(folder, *arguments, study=TINY, fails=False, **environment):
    command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", "--cores", "2"]
    done = subprocess.run(
        [*command, *(["--configfile", study] if study else []), *arguments],
        cwd=folder,
        # Bit-for-bit repeats are promised on the CPU.
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert bool(done.returncode) == fails, done.stdout
    return done.stdout


def read(folder, name):
    return pd.read_csv(folder / "results/tiny" / name, keep_default_na=False, na_values=[""])


def finished(folder, kind="*"):
    return {
        path: path.stat().st_mtime for path in folder.glob(f"results/_store/{kind}/*/step.json")
    }


def tracked(folder):
    client = MlflowClient(f"sqlite:///{folder}/results/_mlflow/mlflow.db")
    return client, client.search_runs([client.get_experiment_by_name("tiny").experiment_id])


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a study's folder")
    return folder, snakemake(folder)


@pytest.fixture
def study(first_run):
    return first_run[0]


@pytest.fixture
def copy(study, tmp_path):
    return shutil.copytree(study, tmp_path / "moved")


def test_it_shows_progress_and_ends_with_the_main_table(first_run):
    folder, output = first_run
    assert "epoch 2/2" in output
    ending = output.partition("(100%) done")[2]
    assert (folder / "results/tiny/tables/main.md").read_text("utf-8") in ending
    assert "results/tiny/" in ending


def test_metrics_are_tidy_and_complete(study):
    metrics, keys = read(study, "metrics.csv"), ["dataset", "model", "method", "seed", "split"]
    assert list(metrics)[:7] == [*keys, "metric", "value"]
    wide = metrics.pivot(index=keys, columns="metric", values="value")
    fusion = {f"fusion_{measure}_m{m}" for measure in ("top1", "gain", "beta") for m in (1, 2)}
    assert set(wide) == {"top1", "top5", "fgsm_top1_eps0", "fgsm_top1_eps8", *fusion}
    assert len(wide.dropna()) == 2 * 2 * 2
    assert wide["fgsm_top1_eps0"].equals(wide["top1"])
    base_test = read(study, "sweep.csv").query("beta == 1 and rounds == 2").set_index(keys)["value"]
    assert base_test.to_dict() == wide["top1"].to_dict()


def test_the_main_table_is_the_accuracy_of_the_stored_networks(study):
    plan = Plan.load(study / "results/_store/studies/tiny/plan.json")
    images, labels = Dataset.load(study / result_of(plan.shared["data"])).tests["conflict"]
    runs = [run for run in plan.runs if run.method == "NA"]
    models = [load_classifier(study / result_of(run.train), torch.device("cpu")) for run in runs]
    correct = torch.cat([model(images / 255).argmax(1) == labels for model in models])
    row = read(study, "tables/main.csv").set_index(["method", "split"]).loc["NA", "conflict"]
    assert (row["mean"], row["seeds"]) == (pytest.approx(100 * correct.float().mean().item()), 2)


def test_the_sweep_and_the_gain_follow_from_the_stored_logits(study):
    plan = Plan.load(study / "results/_store/studies/tiny/plan.json")
    labels = Dataset.load(study / result_of(plan.shared["data"])).tests["test"].labels
    sweep = read(study, "sweep.csv").query("split == 'test' and beta == 0")
    sweep = sweep.set_index(["method", "seed", "rounds"])["value"]
    for run in plan.runs:
        first, second = storage.load(study / result_of(run.fusion), "fusion").tensors["test"]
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
    for figure in figures:
        with Image.open(figure) as image:
            assert len(set(image.convert("L").tobytes())) > 100


def test_every_run_is_in_mlflow_once_however_often_it_is_synced(copy):
    snakemake(copy, "--forcerun", "track")
    client, runs = tracked(copy)
    names = ["NA-seed0", "NA-seed1", "baseline-seed0", "baseline-seed1"]
    assert sorted(run.info.run_name for run in runs) == names
    (run,) = (run for run in runs if run.info.run_name == "NA-seed1")
    assert run.info.status == "FINISHED"
    assert run.data.params["transforms.stda.p"] == "0.3"
    assert run.data.params["decoder.steps"] == "200"
    assert [m.step for m in client.get_metric_history(run.info.run_id, "curve/train/loss")] == [
        1,
        2,
    ]
    for row in read(copy, "metrics.csv").query("method == 'NA' and seed == 1").itertuples():
        assert run.data.metrics[f"{row.split}/{row.metric}"] == row.value


def test_nothing_reruns_in_a_moved_folder_without_snakemakes_notes(copy):
    shutil.rmtree(copy / ".snakemake")
    assert NOTHING in snakemake(copy)


def test_editing_a_rule_reruns_nothing(copy):
    shutil.copy(ROOT / "Snakefile", copy)
    for folder in ("workflow", "profiles"):
        shutil.copytree(ROOT / folder, copy / folder)
    rules = copy / "workflow/rules/common.smk"
    rules.write_text(rules.read_text().replace(" -m stylebench", " -u -m stylebench"))
    assert NOTHING in snakemake(copy, "--snakefile", "Snakefile")


def test_a_dry_run_during_a_study_does_not_pass_its_reports_off_as_its_own(copy):
    (running,) = copy.glob("results/_store/plans/*.json")
    fewer = ("--config", "seeds=[1]", "--dry-run", "--", "results/tiny/metrics.csv")
    snakemake(copy, *fewer)
    job = [sys.executable, "-m", "stylebench.jobs", running, "metrics", "log"]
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
    snakemake(tmp_path, "--cores", "1", "--config", "seeds=[1]", "--", "results/tiny/metrics.csv")
    for name in ("metrics.csv", "curves.csv"):
        expected = read(study, name).query("seed == 1").reset_index(drop=True)
        pd.testing.assert_frame_equal(read(tmp_path, name), expected, check_exact=True)


def test_fusion_rounds_and_seeds_have_fresh_styles(study):
    paths = study.glob("results/_store/stylised/*/stylised.safetensors")
    copies = torch.cat([storage.load(path, "stylised").tensors["test"] for path in paths])
    assert len(copies.unique(dim=0)) == 2 * 2


def test_a_collapsed_decoder_stops_before_a_classifier_trains_on_it(copy):
    runs = finished(copy, "train")
    output = snakemake(copy, "--config", "style={depth: relu4_1, decoder: {steps: 2}}", fails=True)
    assert output.count("The decoder has collapsed") == 1
    assert "Traceback" not in output
    assert finished(copy, "train") == runs


def test_a_diverged_run_never_reaches_a_table(copy):
    runs, metrics = finished(copy, "train"), read(copy, "metrics.csv")
    output = snakemake(copy, "--config", "training={learning_rate: 1e30}", fails=True)
    assert output.count("The loss is not finite") == 1
    assert finished(copy, "train") == runs
    assert read(copy, "metrics.csv").equals(metrics)


def test_missing_weights_give_one_message(copy):
    overrides = "style={encoder: {architecture: vgg19}}"
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(copy / "empty")}
    output = snakemake(copy, "--config", overrides, fails=True, **offline)
    assert output.count("set style.encoder.weights to that file") == 1
    assert "Traceback" not in output


def test_a_misspelt_setting_is_refused_before_anything_is_written(tmp_path):
    output = snakemake(tmp_path, "--config", "training={epoch: 3}", fails=True)
    assert "training.epoch: No such setting" in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


def test_the_demo_is_the_default_study(tmp_path):
    jobs = " ".join(snakemake(tmp_path, "--dry-run", study=None).split())
    assert " train 24 " in jobs
    assert "results/demo/metrics.csv" in jobs
