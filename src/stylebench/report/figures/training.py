"""STDA-inf's charts: accuracy during training, and the search over fusion's rounds and weight."""

import pandas as pd
from matplotlib.figure import Figure

from stylebench.report import charts
from stylebench.report.figures.context import FigureContext
from stylebench.report.scores import Row, Scores, curves_of
from stylebench.spec.evaluations import fused

LINES = {"fusion": "styles of any class", "fusion_by_class": "one class's styles a round"}


def accuracy_curves(context: FigureContext) -> Figure:
    points = [
        point | {"method": label}
        for label, measure in context.runs.items()
        for run in context.plan.runs_of(measure)
        for point in curves_of(run)
    ]
    return charts.accuracy_curves(pd.DataFrame(points))


def fusion_search(context: FigureContext) -> Figure:
    """Of the figure's first run, over its seeds."""
    scores, measure = Scores(context.plan), next(iter(context.runs.values()))
    by_rounds: list[Row] = []
    sweep: list[Row] = []
    for run in context.plan.runs_of(measure):
        for evaluation, line in LINES.items():
            by_rounds += [
                row | {"method": line}
                for row in scores.rows(run, evaluation).metrics
                if row["metric"] == fused(evaluation, "top1", row["rounds"])
            ]
        sweep += scores.rows(run, "fusion").sweep
    by_rounds += [row | {"method": "copies alone (β = 0)"} for row in sweep if row["beta"] == 0]
    frames = (pd.DataFrame(rows) for rows in (by_rounds, sweep))
    return charts.fusion_search(*(frame[frame["split"] == measure.split] for frame in frames))
