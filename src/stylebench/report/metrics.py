"""Tidy data frames: a row for each run's value, or for each method's estimate over its seeds."""

import math
from collections.abc import Container, Iterable, Mapping

import pandas as pd

from stylebench.errors import StylebenchError
from stylebench.plan.plan import Plan, Run
from stylebench.report.run_result import Row
from stylebench.report.scores import Scores
from stylebench.report.stats import Estimate, Outcomes
from stylebench.spec.declarations import MAIN, Measure
from stylebench.spec.recipe import BASELINE

RUN_COLUMNS = ["dataset", "model", "method", "seed"]
COLUMNS = {
    "metrics": ["split", "metric", "value", "epsilon", "rounds"],
    "curves": ["epoch", "split", "metric", "value"],
    "sweep": ["split", "rounds", "beta", "value"],
    "classes": ["split", "class", "images", "value"],
    "costs": ["train_seconds", "shared_seconds"],
}
ESTIMATE_COLUMNS = ["mean", "ci95", "seeds", "diff", "diff_ci95"]


def tidy(scores: Scores, name: str, experiment: str | None = None) -> pd.DataFrame:
    """Return the frame that `<name>.csv` holds: the finished runs of all experiments, or of one."""
    study, rows = scores.plan.study, []
    for run in (run for run in scores.plan.runs if experiment in (None, run.experiment)):
        settings = study.experiments[run.experiment]
        keys = {"dataset": settings.data.title, "model": settings.model.name, **dict(run)}
        rows += [keys | row for row in _rows_of(scores, name, run)]
    columns = RUN_COLUMNS + COLUMNS[name] + ([] if study.main else ["experiment"])
    return pd.DataFrame(rows, columns=columns)


def _rows_of(scores: Scores, name: str, run: Run) -> Iterable[Row]:
    match name:
        case "metrics":
            return scores.of(run).accuracies()
        case "classes":
            return scores.of(run).by_class()
        case "sweep" if "fusion" in run.steps:
            return scores.of(run).rows("fusion").sweep
        case "curves" if scores.of(run).is_trained:
            return scores.of(run).curves()
        case "costs" if scores.of(run).is_trained:
            return [_cost(scores.plan, run)]
    return []


def _cost(plan: Plan, run: Run) -> Row:
    """Return the seconds of the training, and of the shared steps that it waits for."""
    # The data is left out, since the baseline needs it too.
    excluded = {run.train, plan.steps[run.train].inputs["data"]}
    shared = [
        s.id
        for s in plan.lineage([run.train])
        if s.id not in excluded and plan.has_provenance(s.id)
    ]
    return {
        "train_seconds": round(plan.provenance(run.train).seconds, 2),
        "shared_seconds": round(sum(plan.provenance(step).seconds for step in shared), 2),
    }


def summarise(
    outcomes: Mapping[tuple[str, str, str], Outcomes], by: str = "metric"
) -> pd.DataFrame:
    """Return an estimate and its difference from the baseline for each (method, split, `by`).

    A seed gives all methods the same initial weights and data order, so a difference is taken seed
    by seed and image by image, and its interval leaves out what those have in common.
    """
    rows = []
    for (method, split, name), values in outcomes.items():
        estimate, lead = Estimate.of(values), Estimate(math.nan, math.nan, 0)
        baseline = outcomes.get((BASELINE, split, name))
        if method != BASELINE and baseline is not None:
            lead = Estimate.of_difference(values, baseline)
        numbers = [estimate.mean, estimate.ci95, estimate.seeds, lead.mean, lead.ci95]
        rows.append([method, split, name, *numbers])
    return pd.DataFrame(rows, columns=["method", "split", by, *ESTIMATE_COLUMNS])


def summary_of(scores: Scores, metrics: Container[str], experiment: str = MAIN) -> pd.DataFrame:
    """Return each method's estimates of those `metrics` that a finished run has."""
    found = tidy(scores, "metrics", experiment)[["method", "split", "metric"]].drop_duplicates()
    if found.empty and scores.plan.study.main:
        raise StylebenchError("No run is finished and evaluated yet, so there is nothing to show.")
    outcomes = {
        (method, split, metric): scores.outcomes(Measure(experiment, method, metric, split))
        for method, split, metric in found.itertuples(index=False)
        if metric in metrics
    }
    summary, settings = summarise(outcomes), scores.plan.study.experiments[experiment]
    summary.insert(0, "dataset", settings.data.title)
    summary.insert(1, "model", settings.model.name)
    return summary


def class_gains(scores: Scores, experiment: str = MAIN) -> pd.DataFrame:
    """Return each method's points of top-1 accuracy above the baseline, in each class."""
    settings = scores.plan.study.experiments[experiment]
    outcomes = {
        (method, split, name): values
        for method in settings.methods
        for split in settings.data.test_splits(scores.plan.study.data_dir)
        for name, values in scores.outcomes_by_class(Measure(experiment, method, "top1", split))
    }
    gains = summarise(outcomes, "class").dropna(subset="diff")
    gains = gains[["split", "method", "class", "diff", "diff_ci95", "seeds"]]
    # Without rounding, floating-point noise would make a tie a gain or a loss.
    return gains.rename(columns={"diff": "mean", "diff_ci95": "ci95"}).round({"mean": 9})


def accuracy_and_cost(scores: Scores, experiment: str = MAIN) -> pd.DataFrame:
    """Return each method's top-1 estimates beside its mean training and shared seconds."""
    costs = tidy(scores, "costs", experiment).groupby("method", sort=False)
    return summary_of(scores, ["top1"], experiment).merge(
        costs[COLUMNS["costs"]].mean(), on="method"
    )
