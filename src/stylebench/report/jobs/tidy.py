"""Reads a study's tidy tables back, and makes an experiment's standard tables."""

from collections.abc import Container

import pandas as pd

from stylebench.errors import StylebenchError
from stylebench.plan.plan import Plan
from stylebench.report.breakdowns import classes_sheet, cost_sheet
from stylebench.report.markup import read_csv
from stylebench.report.scores import Scores
from stylebench.report.summary import summarise
from stylebench.report.tables import Sheet, Table
from stylebench.spec.declarations import MAIN, Measure


def read_tidy(plan: Plan, name: str, experiment: str = MAIN) -> pd.DataFrame:
    frame = read_csv(plan.results / f"{name}.csv", ["dataset", "method", "class", "experiment"])
    if frame.empty and name == "metrics" and plan.study.main:
        raise StylebenchError("No run is finished and evaluated yet, so there is nothing to show.")
    return frame if plan.study.main else frame[frame["experiment"] == experiment]


def summary_of(scores: Scores, metrics: Container[str], experiment: str = MAIN) -> pd.DataFrame:
    """Those of `metrics` that are in metrics.csv, in its order."""
    listed = read_tidy(scores.plan, "metrics", experiment)[["method", "split", "metric"]]
    keys = (key for key in listed.drop_duplicates().itertuples(False, None) if key[2] in metrics)
    summary = summarise(
        {key: scores.outcomes(Measure(experiment, key[0], key[2], key[1])) for key in keys}
    )
    settings = scores.plan.study.experiments[experiment]
    who = summary.assign(dataset=settings.data.title, model=settings.model.name)
    return who[["dataset", "model", *summary.columns]]


def classes_of(scores: Scores, experiment: str = MAIN) -> pd.DataFrame:
    """The same for each class's top-1 accuracy."""
    settings, outcomes = scores.plan.study.experiments[experiment], {}
    for method in settings.methods:
        for split in settings.data.test_splits(scores.plan.study.data_dir):
            for name, own in scores.outcomes_by_class(Measure(experiment, method, "top1", split)):
                outcomes[method, split, name] = own
    return summarise(outcomes, "class")


def sheets_of(scores: Scores, experiment: str = MAIN) -> dict[str, Sheet]:
    tables = {n: Table(*t) for n, t in scores.plan.study.experiments[experiment].tables.items()}
    metrics = {metric for table in tables.values() for metric in table.metrics}
    summary = summary_of(scores, metrics, experiment)
    sheets = {name: table.sheet(summary) for name, table in tables.items()}
    cost = cost_sheet(summary, read_tidy(scores.plan, "costs", experiment))
    return sheets | {"classes": classes_sheet(classes_of(scores, experiment)), "cost": cost}
