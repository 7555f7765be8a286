"""`evaluate`: a study makes only what was asked for."""

import json
from pathlib import Path

import pytest
from support import Page, planned, snakemake, write_classes

from stylebench.errors import StylebenchError
from stylebench.plan import outputs

pytestmark = pytest.mark.usefixtures("here")

PLAIN = {"baseline": {}, "cutmix": {"cutmix": {}}}
ALWAYS = {"main", "top5", "calibration", "classes", "cost", "curves", "data", "augmentations"}
NETWORK = {"encoder", "decoder", "stylizer"}


def study_file(**more):
    given = {"seeds": [0], "data": {"name": "digits"}, "training": {"epochs": 1}, "methods": PLAIN}
    (path := Path("study.yaml")).write_text(json.dumps(given | more))
    return path


@pytest.mark.parametrize(
    ("more", "kinds", "results"),
    [
        ({"evaluate": []}, set(), set()),
        ({"evaluate": [], "fusion": {"methods": ["cutmix"]}}, set(), set()),
        ({"evaluate": ["pgd"]}, {"pgd"}, {"pgd", "fgsm"}),
        (
            {"evaluate": ["styled_unseen"]},
            NETWORK | {"bank", "stylised", "fusion"},
            {"unseen-styles", "decoder", "stylizer"},
        ),
        (
            {"evaluate": [], "methods": PLAIN | {"stda": {"stda": {}}}},
            NETWORK | {"bank"},
            {"decoder", "stylizer", "bank"},
        ),
        (
            {},
            NETWORK | {"bank", "distances", "stylised", "fusion", "fgsm", "pgd"},
            {"fgsm", "pgd", "fusion", "fusion-gain", "unseen-styles"}
            | {"decoder", "stylizer", "bank", "distances"},
        ),
    ],
)
def test_steps_and_results_follow_what_is_evaluated(more, kinds, results):
    plan = planned(study_file(**more))
    assert {step.kind for step in plan.steps.values()} == {"data", "train", "clean"} | kinds
    files = outputs.results(plan) + outputs.style_files(plan)
    assert {path.stem for path in files} == ALWAYS | results


def test_a_declared_metric_is_measured_although_its_evaluation_is_off():
    claim = {
        "measure": {"method": "cutmix", "metric": "fgsm_top1_eps1"},
        "beats": [{"method": "baseline"}],
    }
    plan = planned(study_file(evaluate=[], claims={"it is robust": claim}))
    assert [set(run.steps) for run in plan.runs] == [{"train", "clean", "fgsm"}] * 2


def test_each_of_several_experiments_has_all_evaluations_or_those_that_it_lists():
    plan = planned(study_file(experiments={"a": {"evaluate": ["fgsm"]}, "b": {}}))
    assert {run.experiment for run in plan.runs if "fgsm" in run.steps} == {"a", "b"}
    assert {run.experiment for run in plan.runs if "pgd" in run.steps} == {"b"}


def test_an_unknown_evaluation_is_refused():
    with pytest.raises(StylebenchError, match="`fsgm` is not one of clean, fgsm, pgd"):
        planned(study_file(evaluate=["fsgm"]))


def test_a_study_of_domains_without_styles_runs_offline_and_its_report_has_none(here):
    sizes = {"photo/a": 12, "photo/b": 4, "art/a": 2, "art/b": 2, "sketch/a": 6, "sketch/b": 3}
    write_classes(Path("images"), sizes)
    data = {"folder": "images", "size": 16, "sources": ["photo"]}
    file = study_file(evaluate=[], data=data, model={"width": 4}, methods={"baseline": {}})
    snakemake(here, study=file, HF_HUB_OFFLINE="1", HF_HOME=str(here / "no hub"))
    text = Page(here / "results/study/report.html").text
    assert "The mean over art, sketch" in text
    assert [word for word in ("stylizer", "The decoder", "FGSM", "usion") if word in text] == []
    assert not (here / "results/study/style").exists()
