"""From stored predictions to cells and claims, with predictions whose scores are known."""

import math
import re
from datetime import UTC, datetime

import pandas as pd
import pytest
import torch
from support import planned

from stylebench.core import storage
from stylebench.data.dataset import Dataset, Split
from stylebench.report import run_result
from stylebench.report.comparison import input_caveats
from stylebench.report.exports import write_cells
from stylebench.report.readme import write_readme
from stylebench.report.stats import Estimate, agreement, verdict
from stylebench.report.tables.declared import write_declared_table
from stylebench.store.layout import folder_of, result_of
from stylebench.store.record import Record

STUDY = """\
recipes:
  small: &small
    data: {name: digits, test_per_class: 10}
    training: {epochs: 1}
    methods: {baseline: {}, mixup: {mixup: {}}, cutmix: {cutmix: {}}}
    fgsm: {epsilons: [8/255], authors_scale: 0.5}
  large:
    <<: *small
    data: {name: imagenet}
    training: {epochs: 1, phases: {all: {until: 1, crop: 32, batch_size: 8}}}
tables:
  errors:
    title: Errors & 100% of $5.
    errors: true
    experiment: small
    columns: {Top-1: {}}
    rows:
      Baseline: {method: baseline, published: "45.10"}
      Mixup: {method: mixup, published: "20.00"}
      CutMix: {method: cutmix}
      Large: {experiment: large, method: baseline, published: "24.31"}
claims:
  Mixup wins: {measure: {experiment: small, method: mixup}, beats: [{method: baseline}]}
  The baseline wins: {measure: {experiment: small, method: baseline}, beats: [{method: mixup}]}
  Mixup is best:
    measure: {experiment: small, method: mixup}
    beats: [{method: baseline}, {method: cutmix}]
"""
# Of 100 test images, by seed. The best epoch has 5 more.
RIGHT = {"baseline": [49, 50, 51], "mixup": [58, 60, 62], "cutmix": [62, 55, 60]}
T_2 = 4.3027  # Student's t at 97.5% with 2 degrees of freedom, from a printed table
MOMENT = datetime(2021, 1, 1, tzinfo=UTC)


def record(step, **stats):
    about = {"hardware": "A chip", "threads": 1, "processes": 1, "libraries": {}, "commit": ""}
    Record(step=step, stats=stats, started=MOMENT, modules={}, **about).save()


@pytest.fixture
def build(here):
    (here / "study.yaml").write_text(STUDY)
    run_result._test_images.cache_clear()

    def logits(right):
        return torch.eye(2)[(torch.arange(100) >= right).long()]

    def build(unfinished=(), train_images=1200, **overrides):
        plan = planned("study.yaml", **overrides)
        zeros = Split(torch.zeros(100, 3, 1, 1).byte(), torch.zeros(100).long())
        (data,) = (step for step in plan.steps.values() if step.kind == "data")
        Dataset(["a", "b"], zeros.take(torch.arange(1)), {"test": zeros}).save(result_of(data.id))
        record(data, train=train_images, test=100)
        for run in plan.runs:
            if (run.method, run.seed) in unfinished:
                folder_of(run.train).mkdir(parents=True)
                (folder_of(run.train) / "log.txt").write_text("FAILED: The loss is not finite.")
                continue
            right = RIGHT[run.method][run.seed]
            both = {"last/test": logits(right), "best/test": logits(right + 5)}
            storage.save(result_of(run.steps["clean"]), "clean", both)
            record(plan.steps[run.train])
            record(plan.steps[run.steps["clean"]], run=MOMENT.isoformat())
        (plan.results / "tables").mkdir(parents=True)
        write_cells(plan)
        write_declared_table(plan, "errors")
        return (
            pd.read_csv(plan.results / "cells.csv", dtype={"published": str}).set_index("row"),
            pd.read_csv(plan.results / "claims.csv").set_index("claim"),
            " ".join((plan.results / "tables/errors.md").read_text("utf-8").split()),
        )

    return build


def test_ours_the_authors_protocol_and_the_published_number_stay_apart(build):
    filled, _, markdown = build()
    numbers = filled.loc["Baseline", ["seeds", "mean", "ci95", "authors_protocol"]]
    # Over the seeds 2.48; and 1.984 x sqrt(50 x 50 / 99 + 2) = 10.36 over the images, less a little
    # that the seeds have counted.
    assert list(numbers) == pytest.approx([3, 50, math.hypot(T_2 / 3**0.5, 10.36), 45], rel=0.02)
    assert filled.loc["Baseline", "published"] == "45.10"
    assert list(filled["status"][:3]) == ["agrees", "differs", "not published"]
    rows = "| Baseline | ours | 50.00 ± 10.53 | | | authors' protocol | 45.00 | | | published |"
    assert f"{rows} 45.10 (agrees) |" in markdown


def test_a_missing_input_leaves_its_cell_empty_and_says_how_to_supply_it(build):
    filled, _, markdown = build()
    large = filled.loc["Large"]
    assert (large["seeds"], large["published"]) == (0, "24.31")
    assert large[["mean", "ci95", "authors_protocol"]].isna().all()
    assert large["status"].startswith("missing input: imagenet was not found. Put")
    assert re.search(r"\| Large \| ours \| no result: [\d.]+ h \(1\) \|", markdown)
    assert large["gpu_hours_left"] > 0


def test_claims_are_paired_by_seed(build):
    _, claims, _ = build()
    assert list(claims["verdict"]) == ["supported", "contradicted", "undecided"]
    assert list(claims["difference"]) == [10, -10, 1]
    assert claims.loc["Mixup wins", "ci95"] == pytest.approx(6.5, abs=0.1)  # 10% of 100 images
    assert claims.loc["Mixup is best", "to_decide"] == "even 100 seeds would not decide this lead"
    assert claims.loc["Mixup is best", "against"] == "small/cutmix/top1"
    assert set(claims["scope"]) == {"published recipe"}


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"training": {"epochs": 2}}, "training.epochs"),
        ({"train_images": 900}, "900 training images"),
    ],
)
def test_another_scale_never_claims_a_reproduction(build, change, why):
    filled, claims, _ = build(**change)
    assert set(filled["status"][:2]) == {f"not comparable: reduced or altered study ({why})"}
    assert set(claims["scope"]) == {f"reduced or altered study ({why})"}


def test_a_failed_seed_is_marked_and_the_rest_is_shown(build):
    filled, claims, _ = build(unfinished=[("mixup", 1)])
    assert list(filled.loc["Mixup", ["seeds", "mean"]]) == [2, 40]
    assert filled.loc["Mixup", "status"].startswith("failed: The loss is not finite. Log: results/")
    assert filled.loc["Baseline", "status"] == "agrees"
    assert claims.loc["Mixup wins", "seeds"] == 2


@pytest.mark.usefixtures("build")
def test_a_decoder_that_never_saw_imagenet_is_named_with_the_verdict():
    measure = {"experiment": "small", "method": "mixup", "metric": "fusion_top1_m1"}
    plan = planned(
        "study.yaml", claims={"Fusion": {"measure": measure, "beats": [{"metric": "top1"}]}}
    )
    assert (
        input_caveats(plan, plan.study.claims["Fusion"].measures()) == "; decoder trained on digits"
    )
    assert input_caveats(plan, plan.study.claims["Mixup wins"].measures()) == ""


@pytest.mark.usefixtures("build")
def test_the_authors_epsilon_is_used_for_their_protocol_alone():
    figure = {"title": "T", "columns": {"a": {"metric": "fgsm_top1_eps8"}}}
    figure["rows"] = {"b": {"experiment": "small", "method": "mixup"}}
    steps = planned("study.yaml", seeds=[0], tables={"attack": figure}).steps.values()
    (fgsm,) = (step for step in steps if step.kind == "fgsm")
    assert fgsm.settings["epsilons"] == {"last": [8 / 255], "best": [4 / 255]}


# A deviation of 1 over three seeds puts one more run within 4.3027 x sqrt(4 / 3) = 4.968.
@pytest.mark.parametrize(
    ("published", "status"),
    [("14.97", "agrees"), ("14.98", "differs"), ("15", "agrees"), ("5.02", "differs")],
)
def test_agreement_is_with_the_prediction_interval_and_the_printed_digits(published, status):
    assert agreement(Estimate.of(pd.Series([9.0, 10, 11])), published) == status


def test_one_seed_decides_nothing():
    alone = Estimate.of(pd.Series([10.0]))
    assert agreement(alone, "10").startswith("not comparable")
    assert verdict([alone])[0] == verdict([Estimate(math.nan, math.nan, 0)])[0] == "undecided"


def test_among_many_rivals_one_needs_more_to_contradict():
    behind, ahead = Estimate(-5, 1, 3), Estimate(9, 1, 3)  # t at 98.75% is 6.2
    assert verdict([behind]) == ("contradicted", 0, "")
    assert verdict([ahead, behind]) == ("undecided", 1, "about 4 seeds would decide it")


def test_the_readme_lists_claims_that_are_decided(build, monkeypatch):
    monkeypatch.setitem(RIGHT, "mixup", [89, 90, 91])
    build()
    write_readme(plan := planned("study.yaml"))
    text = " ".join((plan.results / "README.md").read_text("utf-8").split())
    assert "| Mixup wins | ours | supported | " in text
    assert "| The baseline wins | ours | contradicted | " in text
