"""Reads a study's tidy tables back, and makes an experiment's standard tables from them."""

import pandas as pd

from stylebench.errors import StylebenchError
from stylebench.plan.steps import Plan
from stylebench.report.breakdowns import classes_sheet, cost_sheet
from stylebench.report.catalogue import standard_tables
from stylebench.report.markup import read_csv
from stylebench.report.summary import summarise
from stylebench.report.tables import Sheet
from stylebench.spec.declarations import MAIN


def read_tidy(plan: Plan, name: str, experiment: str = MAIN) -> pd.DataFrame:
    frame = read_csv(plan.results / f"{name}.csv", ["dataset", "method", "class", "experiment"])
    if frame.empty and name == "metrics" and plan.study.main:
        raise StylebenchError("No run is finished and evaluated yet, so there is nothing to show.")
    return frame if plan.study.main else frame[frame["experiment"] == experiment]


def sheets_of(plan: Plan, experiment: str = MAIN) -> dict[str, Sheet]:
    metrics, classes, costs = (
        read_tidy(plan, n, experiment) for n in ("metrics", "classes", "costs")
    )
    summary, tables = summarise(metrics), standard_tables(plan.study.experiments[experiment])
    sheets = {name: table.sheet(summary) for name, table in tables.items()}
    return sheets | {"classes": classes_sheet(classes), "cost": cost_sheet(summary, costs)}
