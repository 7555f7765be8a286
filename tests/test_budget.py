"""Choosing, pricing and watching a part of a study."""

import json
import os
import re
import shlex
import time
from contextlib import chdir
from datetime import UTC, datetime
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from support import CONFIG, ROOT, TINY, finished, planned, python, snakemake

from stylebench.cli.main import main
from stylebench.errors import StylebenchError
from stylebench.plan import outputs
from stylebench.plan.budget import most_within
from stylebench.plan.prices import Prices, hours_text
from stylebench.plan.selection import select
from stylebench.report.html.report import write_report
from stylebench.spec.load import load_study
from stylebench.store.layout import folder_of
from stylebench.store.record import Record

pytestmark = pytest.mark.usefixtures("here")

PAPER = CONFIG / "paper.yaml"


@pytest.fixture
def said(capsys):
    def said(*words):
        main(list(map(str, words)))
        return capsys.readouterr().out

    return said


def record(step, seconds=0.0, name="step.json", **more):
    about = {"hardware": "A card", "threads": 1, "processes": 1, "libraries": {}, "commit": ""}
    Record(step=step, started=datetime.now(UTC), seconds=seconds, modules={}, **about, **more).save(
        name
    )


def training(plan, experiment, method, seed=0):
    runs = (
        r for r in [*plan.runs, *plan.blocked] if (r.experiment, r.method) == (experiment, method)
    )
    return plan.step(next(run.train for run in runs if run.seed == seed))


@pytest.mark.parametrize(
    ("experiment", "method", "hours"),
    [
        # Epochs x steps x the measured ms, and a third of that for each test image.
        ("cifar100", "baseline", 300 * (50_000 + 10_000 / 3) / 64 * 27.3 / 3.6e6),
        ("cifar100", "stylecutmix", 300 * (53_333 * 27.3 + 50_000 * 10.8 / 2) / 64 / 3.6e6),
        ("stl10", "baseline", 150 * (5000 + 8000 / 3) / 256 * 29.0 / 3.6e6),
        ("stl10", "in_random_100", 150 * (7667 * 29.0 + 5000 * 8.9) / 256 / 3.6e6),
        ("caltech256", "baseline", 150 * (15_420 + 15_187 / 3) / 32 * 7.3 / 3.6e6),
    ],
)
def test_hours_come_from_the_measured_step_times(experiment, method, hours):
    plan = planned(PAPER, seeds=[0])
    seconds = Prices(plan).seconds(training(plan, experiment, method))
    assert seconds == pytest.approx(5 + 3600 * hours, rel=0.005)  # 5 s to start


def test_finished_runs_replace_them():
    plan = planned(PAPER)
    before = Prices(plan).seconds(training(plan, "stl10", "cutout"))
    record(training(plan, "stl10", "baseline"), seconds=1000)
    record(training(plan, "stl10", "in_random_100"), seconds=5000)
    prices = Prices(plan)
    assert prices.seconds(training(plan, "stl10", "baseline", 1)) == pytest.approx(1005)
    assert prices.seconds(training(plan, "stl10", "in_random_100", 2)) == pytest.approx(5005)
    assert prices.seconds(training(plan, "stl10", "cutout")) > 10 * before
    assert "2 finished training(s) on A card" in prices.basis


def test_each_table_is_priced_and_imagenets_while_it_is_absent(said):
    whole = json.loads(said("plan", PAPER, "--json"))
    assert len(whole["tables"]) == 14
    assert all(price["gpu_hours"] > 0 for price in whole["tables"].values())
    imagenet = json.loads(said("plan", PAPER, "--json", "--only", "imagenet"))
    assert (imagenet["runs"], list(imagenet["missing"])) == (27, ["imagenet"])
    # 27 runs of 100 epochs, mostly at 30.8 ms for 112 images; their methods add to that.
    assert 0.85 < imagenet["gpu_hours"] / (27 * 100 * 1_281_167 / 112 * 30.8 / 3.6e6) < 2
    assert imagenet["disk_gb"] > 100
    assert re.search(r"stda-1: 30 run\(s\) and [\d.]+ GPU-hours \(", said("plan", PAPER))


def test_both_prices_are_given_until_a_run_has_shown_the_fast_path(said):
    def quoted(*more):
        words = "plan", PAPER, "--only", "cifar100/stylecutmix", "--config", "seeds=[0]", *more
        return json.loads(said(*words, "--json")), " ".join(said(*words).split())

    price, text = quoted()
    # Besides the decoder: steps of 27.3 or 85.8 ms, and in half of them 10.8 or 38.7 ms more.
    saved = 300 * (53_333 * (85.8 - 27.3) + 50_000 * (38.7 - 10.8) / 2) / 64 / 3.6e6
    decoder = 160_000 * 8 * (256 / 96) ** 2 * (14 / 16 - 6 / 32) / 3.6e6
    assert price["eager_gpu_hours"] - price["gpu_hours"] == pytest.approx(saved + decoder, rel=0.01)
    fast, eager = (hours_text(price[key]) for key in ("gpu_hours", "eager_gpu_hours"))
    assert f"{fast} GPU-hours ({eager} without the fast path)" in text
    only_eager, text = quoted("training={compile: false}")
    assert only_eager["gpu_hours"] == price["eager_gpu_hours"]
    assert "fast path" not in text

    of_another_study = planned(TINY).steps[planned(TINY).runs[0].train]
    for network, is_shown in {"eager, since compiling failed": False, "compiled": True}.items():
        notes = {"the network": network, "the step": "captured"}
        for name in ("begun.json", "step.json"):
            record(of_another_study, name=name, fast_path=notes)
        now, text = quoted()
        assert (now["eager_gpu_hours"] is None) == ("fast path" not in text) == is_shown


def test_a_dry_run_with_the_slurm_profile_shows_each_request(here):
    options = ["--dry-run", "--config", "only=cifar100/baseline", "seeds=[0]"]
    output = snakemake(here, "--profile", ROOT / "slurm", *options, study=PAPER)
    # Four times 114 minutes, and 15 to start.
    asked = r"asks Slurm for gpu=1, cpus_per_task=4, mem_mb=12\d{3}, runtime=47\d"
    assert re.search(rf"train: cifar100/baseline seed 0, as \S+\n    {asked}\n", output)
    assert "asks Slurm" not in snakemake(here, "--jobs", "2", *options, study=PAPER)


@pytest.mark.parametrize(
    ("only", "methods"),
    [
        (["stda-1"], 10),
        (["STL10"], 15),
        (["stl10/mixup, cifar10/mixup"], 2),
        (["Auto-\N{GREEK SMALL LETTER GAMMA} beats CutMix on CIFAR-100"], 2),
        (["claims/1", "stl10/mixup"], 3),
        (["claims/1  STL10/mixup"], 3),
        (["figures/stylemix-3"], 0),
    ],
)
def test_only_takes_tables_figures_claims_experiments_and_methods(only, methods):
    assert len(select(load_study([PAPER]), only).methods) == methods


def test_a_standard_chart_needs_every_run():
    assert len(select(load_study([TINY]), ["figures/curves"]).methods) == 2


def test_a_figure_alone_asks_for_no_table_while_no_run_is_finished(here):
    figure = "figures={grid: {title: Grid, draw: content_style_grid}}"
    output = snakemake(here, "--dry-run", "--config", figure, "only=grid")
    assert re.search(r"^figure +1$", output, re.MULTILINE)
    assert not re.search(r"^(train|tables|page) +\d", output, re.MULTILINE)


def test_a_study_of_imagenet_alone_is_priced_while_it_is_absent(said, here):
    phases = "{a: {until: 1, crop: 224, batch_size: 112}}"
    (here / "in.yaml").write_text(
        "data: {name: imagenet}\nmodel: {name: resnet50}\nmethods: {baseline: {}}\n"
        f"training: {{epochs: 90, phases: {phases}}}\n"
    )
    assert "In all: 0 of 3 runs done" in said("plan", "in.yaml")
    assert json.loads(said("plan", "in.yaml", "--json"))["gpu_hours"] > 3 * 90 * 0.097
    with pytest.raises(StylebenchError, match="imagenet was not found"):
        planned("in.yaml")


def test_the_two_papers_are_the_whole_study_and_a_misspelt_name_is_refused():
    study = load_study([PAPER])
    stylemix, stda = (select(study, [name]) for name in ("stylemix", "STDA-inf"))
    assert not stylemix.methods & stda.methods
    assert stylemix.methods | stda.methods == select(study, study.experiments).methods
    assert stylemix.figures | stda.figures == set(study.figures)
    with pytest.raises(StylebenchError, match=r"'stda1'. Did you mean stda-1\?"):
        planned(PAPER, only="stda1")


@pytest.mark.parametrize("seed", range(5))
def test_a_budget_takes_the_most_claims_and_of_those_the_cheapest(seed):
    rng = np.random.default_rng(seed)
    prices = dict(zip("abcdefghij", rng.uniform(1, 10, 10), strict=True))
    needs = {f"claim {n}": list(rng.choice(list(prices), 2, replace=False)) for n in range(8)}

    def merit(claims):
        hours = sum(prices[step] for step in {step for claim in claims for step in needs[claim]})
        return (len(claims), -round(hours, 6)) if hours <= 25 else (-1, 0)

    best = max(merit(claims) for count in range(9) for claims in combinations(needs, count))
    assert merit(most_within(25, needs, prices)) == best


def test_the_proposed_command_runs_just_the_proposed_part(said, here):
    proposal = json.loads(said("plan", PAPER, "--budget", 3, "--json", "--config", "partial=true"))
    assert 0 < proposal["gpu_hours"] <= 3
    output = snakemake(here, "--dry-run", *shlex.split(proposal["command"])[3:], study=None)
    assert re.search(rf"^train +{proposal['runs']}$", output, re.MULTILINE)
    assert "Nothing fits" in said("plan", PAPER, "--budget", 0.01)


def test_parts_add_up_and_every_first_seed_comes_before_a_second(copy):
    more = {"methods": {"cutout": {"cutout": {}}, "mixup": {"mixup": {}}, "cutmix": {"cutmix": {}}}}
    (copy / "tiny.yaml").write_text(json.dumps({"extends": str(TINY), **more}))
    before = finished(copy, "train")
    options = ["--cores", "1", "--config", "only=cutout,mixup", "--until", "train"]
    output = snakemake(copy, *options, study="tiny.yaml")
    assert re.findall(r"Job \d+: train: .*-seed(\d)", output) == ["0", "0", "1", "1"]
    assert len(finished(copy, "train")) == len(before) + 4
    with chdir(copy):
        plan = planned("tiny.yaml", only="cutout")
    assert {run.method for run in plan.runs if run.train in plan.wanted} == {"cutout"}
    output = snakemake(copy, "--config", "only=cutout", study="tiny.yaml")
    assert all(f"| {method} " in output for method in ("baseline", "NA", "cutout"))
    assert "left out in whole or in part: mixup seed 0" in output


def test_a_page_without_results_prices_each_claim_and_speaks_of_no_measurement():
    write_report(plan := planned(PAPER, only="stl10"))
    page = outputs.page(plan).read_text("utf-8")
    assert "252 of 252 runs are not finished" in page
    cells = sum(len(list(table.cells())) for table in plan.study.tables.values())
    assert len(re.findall(r">\s*no result: [\d.]+ h", page)) == cells + len(plan.study.claims)
    assert not re.search(r"was trained|Seeds: 0|95% interval|0 jobs", page)
    assert str(Path.cwd()) not in page


def test_status_shows_the_epoch_the_time_left_and_each_failure(said):
    with pytest.raises(SystemExit, match="No study has been started"):
        said("status")
    plan = planned(TINY, training={"epochs": 10})
    plan.save(plan.last_started)
    running, failed, killed, interrupted = (plan.steps[run.train] for run in plan.runs)
    epochs = "Attempt of today\nresuming\nepoch 3/10, loss 2\nepoch 4/10, loss 1\n"
    for step, text in (
        (running, epochs),
        (failed, epochs + "FAILED: No memory.\n"),
        (killed, epochs),
        (interrupted, epochs + "FAILED: Stopped at a checkpoint after step 9.\n"),
    ):
        record(step, name="begun.json")
        Path(folder_of(step.id), "log.txt").write_text(text)
    os.utime(folder_of(running.id) / "begun.json", (0, time.time() - 7230))
    with FileLock(folder_of(running.id) / "lock"):
        lines = said("status")
    # Two epochs took two hours and half a minute, and six are left.
    assert "running: train baseline seed 0, epoch 4 of 10 done, about 6:01:" in lines
    assert (
        f"failed: train baseline seed 1. No memory.\n    log: {folder_of(failed.id)}/log" in lines
    )
    assert "stopped: train NA seed 0." in lines
    assert "stopped: train NA seed 1. Stopped at a checkpoint" in lines


@pytest.mark.parametrize(
    ("hours", "text"), [(0, "0"), (0.00123, "0.0012"), (9.96, "10"), (1234.4, "1,234")]
)
def test_hours_are_rounded(hours, text):
    assert hours_text(hours) == text


def test_planning_and_a_dry_run_ask_neither_slurm_nor_the_gpus(here):
    for name in ("nvidia-smi", "sinfo", "squeue"):
        (here / name).write_text(f"#!/bin/sh\necho {name} >> {here}/asked")
        (here / name).chmod(0o755)
    path = {"PATH": f"{here}:{os.environ['PATH']}"}
    python(here, "-m", "stylebench", "plan", TINY, **path)
    assert "asks Slurm for" in snakemake(here, "--profile", ROOT / "slurm", "--dry-run", **path)
    assert not (here / "asked").exists()
