"""Balanced accuracy, macro-F1 and balanced sampling."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score, f1_score
from support import CPU, Page, make_steps, planned, write_classes

from stylebench.core.distributed import Distributed
from stylebench.data.dataset import Split
from stylebench.metrics.balance import (
    BALANCED,
    BalancedMetric,
    balanced_accuracy,
    class_weights,
    macro_f1,
)
from stylebench.plan import outputs
from stylebench.report.html.report import write_report
from stylebench.report.run_files import export_run
from stylebench.report.scores import Scores
from stylebench.report.stats import Estimate, weighing
from stylebench.report.tables.standard import standard_tables
from stylebench.spec.declarations import Measure
from stylebench.spec.load import load_study
from stylebench.spec.training import TrainingSettings
from stylebench.train.batches import shards_from


def study_file(**training):
    given = {
        "seeds": [0, 1],
        "data": {"folder": "images", "size": 16},
        "model": {"width": 4},
        "training": {"epochs": 1, **training},
        "evaluate": [],
        "methods": {"baseline": {}},
    }
    (path := Path("study.yaml")).write_text(json.dumps(given))
    return path


def test_the_measures_are_scikit_learns_over_the_classes_that_are_there():
    rng = np.random.default_rng(0)
    labels, predicted = rng.choice([0, 1, 3], 200, p=[0.8, 0.15, 0.05]), rng.integers(0, 5, 200)
    with pytest.warns(UserWarning, match="classes not in y_true"):
        recall = balanced_accuracy_score(labels, predicted)
    f1 = f1_score(labels, predicted, labels=[0, 1, 3], average="macro")
    assert balanced_accuracy(predicted, labels).mean() == pytest.approx(100 * recall)
    assert macro_f1(predicted, labels).mean() == pytest.approx(100 * f1)


@pytest.mark.parametrize("measure", [balanced_accuracy, macro_f1])
@pytest.mark.parametrize(
    ("sizes", "recalls"),
    [
        ([500, 5], [0.98, 0.8]),
        ([200, 100, 20, 10, 3], [0.9, 0.8, 0.5, 0.2, 0.1]),
        ([400, 200, 100], [0.8, 0.7, 0.6]),
    ],
)
def test_intervals_cover_the_truth_even_with_rare_classes(measure, sizes, recalls):
    rng, classes = np.random.default_rng(0), len(sizes)

    def drawn(times):
        labels = np.repeat(range(classes), np.multiply(sizes, times))
        wrong = (labels + rng.integers(1, classes, len(labels))) % classes
        return np.where(rng.random(len(labels)) < np.take(recalls, labels), labels, wrong), labels

    truth, covered = measure(*drawn(1000)).mean(), []
    for predicted, labels in (drawn(1) for _ in range(300)):
        # Both seeds agree, so that the images alone must give the interval its width.
        outcomes = pd.DataFrame(dict.fromkeys((0, 1), measure(predicted, labels)))
        estimate = Estimate.of(weighing(outcomes, class_weights(labels).max()))
        covered.append(abs(estimate.mean - truth) <= estimate.ci95)
    assert np.mean(covered) >= 0.93


def test_differences_and_error_rates_keep_the_width_that_a_rare_class_needs():
    right = weighing(pd.DataFrame(100.0, range(100), [0, 1]), 10)
    # Two images that went the other way, each of which is worth 10 points.
    sem = (2 * 10**2) ** 0.5
    assert Estimate.of_difference(right, right).image_sem == pytest.approx(sem)
    assert Estimate.of(100 - right.astype(float)).image_sem == pytest.approx(sem)


def test_equal_classes_keep_the_plain_headline(here):
    write_classes(Path("images"), {"a": 10, "b": 12})
    assert list(load_study([study_file()]).main.tables["main"].metrics) == ["top1"]


def test_the_headline_and_the_run_files_have_both_measures(here, tmp_path_factory, monkeypatch):
    write_classes(Path("images"), {"a": 40, "b": 10, "c": 5})
    make_steps(plan := planned(study_file()))
    scores, measures = Scores(plan), ("balanced_accuracy", "macro_f1")

    def estimates(scores):
        return [Estimate.of(scores.outcomes(Measure("main", "baseline", m))) for m in measures]

    recalls = [row["value"] for run in plan.runs for row in scores.of(run).by_class()]
    assert (ours := estimates(scores))[0].mean == pytest.approx(np.mean(recalls))
    assert {"top-1", "balanced accuracy", "macro-F1"} < {*standard_tables(scores)["main"].headings}
    write_report(plan)
    answer = Page(outputs.page(plan)).text.partition("Each number is")[0]
    assert all(f"{one.mean:.1f} ± {one.ci95:.1f}" in answer for one in ours)

    files = [export_run(plan, run).absolute() for run in plan.runs]
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    shutil.copytree(here / "images", "images")
    shutil.copytree(files[0].parent, "results/study/runs")
    imported = planned(study_file())
    assert all(run.file for run in imported.runs)
    assert estimates(Scores(imported)) == ours


def test_balanced_sampling_shows_each_class_as_often_and_resumes_at_any_step():
    labels = torch.tensor([0] * 900 + [1] * 90 + [2] * 10)
    data = Split(torch.zeros(1000, 3, 2, 2, dtype=torch.uint8), labels)
    settings = TrainingSettings(epochs=6, batch_size=100, balanced_sampling=True)

    def rows_from(step):
        return torch.cat([s.rows for s in shards_from(step, data, settings, 0, Distributed(), CPU)])

    rows = rows_from(0)
    assert labels[rows].bincount().tolist() == pytest.approx([2000] * 3, rel=0.06)
    assert not torch.equal(rows[:1000], rows[1000:2000])
    assert torch.equal(rows_from(13), rows[1300:])


def test_balanced_sampling_names_a_run_only_where_it_is_on(here):
    write_classes(Path("images"), {"a": 10, "b": 5})
    off, on = (planned(study_file(balanced_sampling=is_on)) for is_on in (False, True))
    assert "balanced_sampling" not in off.steps[off.runs[0].train].settings["training"]
    assert on.steps[on.runs[0].train].settings["training"]["balanced_sampling"]


def test_a_further_balanced_metric_is_one_entry(here, monkeypatch):
    error = BalancedMetric(lambda *given: 100 - balanced_accuracy(*given), "balanced error", -1)
    monkeypatch.setitem(BALANCED, "balanced_error", error)
    write_classes(Path("images"), {"a": 20, "b": 5})
    given = {"seeds": [0], "data": {"folder": "images", "size": 16}, "model": {"width": 4}}
    given |= {"training": {"epochs": 1}, "methods": {"baseline": {}}, "evaluate": []}
    Path("study.yaml").write_text(json.dumps(given))
    make_steps(plan := planned("study.yaml"))
    table = standard_tables(Scores(plan))["main"]
    means = table.data.set_index("metric")["mean"]
    assert means["balanced_error"] == pytest.approx(100 - means["balanced_accuracy"])
    assert "macro-F1 and balanced error" in table.title
    assert plan.study.main.direction_of("balanced_error") == -1
