"""STDA-inf's charts: accuracy during training, and the search over fusion's rounds and weight."""

import pandas as pd
from matplotlib.figure import Figure

from stylebench.report.figures import charts
from stylebench.report.figures.context import FigureContext
from stylebench.report.run_result import Row
from stylebench.report.scores import Scores
from stylebench.spec.evaluations import fused

LINES = {"fusion": "styles of any class", "fusion_by_class": "one class's styles a round"}


def accuracy_curves(context: FigureContext) -> Figure:
    scores = Scores(context.plan)
    points = [
        point | {"method": label}
        for label, measure in context.runs.items()
        for run in context.plan.runs_of(measure)
        for point in scores.of(run).curves()
    ]
    top1 = pd.DataFrame(points).query("metric == 'top1'")
    figure, axes = charts.panels(1, 2, "")
    for ax, split in zip(axes, ("train", "test"), strict=True):
        charts.plot_methods(ax, top1[top1["split"] == split], "epoch", charts.method_colours(top1))
        title = "train, on augmented batches" if split == "train" else split
        ax.set(title=title, ylabel=charts.TOP1)
    return charts.with_legend(figure, "")


def fusion_search(context: FigureContext) -> Figure:
    """Return accuracy against rounds and against β, for the first of the figure's `runs`."""
    scores, measure = Scores(context.plan), next(iter(context.runs.values()))
    by_rounds: list[Row] = []
    sweep: list[Row] = []
    for run in context.plan.runs_of(measure):
        for evaluation, line in LINES.items():
            by_rounds += [
                row | {"method": line}
                for row in scores.of(run).rows(evaluation).metrics
                if row["metric"] == fused(evaluation, "top1", row["rounds"])
            ]
        sweep += scores.of(run).rows("fusion").sweep
    by_rounds += [row | {"method": "views alone (β = 0)"} for row in sweep if row["beta"] == 0]
    frames = (pd.DataFrame(rows) for rows in (by_rounds, sweep))
    return _search_chart(*(frame[frame["split"] == measure.split] for frame in frames))


def _search_chart(by_rounds: pd.DataFrame, sweep: pd.DataFrame) -> Figure:
    figure, (left, right) = charts.panels(1, 2, "", size=(4.0, 4.2))
    colours = charts.method_colours(by_rounds)
    charts.plot_methods(left, by_rounds, "rounds", colours, marker="o", markersize=4)
    left.set(xlabel="rounds m", ylabel=charts.TOP1, title="β cross-fitted")
    left.legend(fontsize=8)
    charts.plot_sweep(right, sweep)
    right.set(xlabel="β", ylabel="", title="every β, on the whole test set")
    right.legend(title="rounds m", fontsize=8, ncols=2)
    for ax in (left, right):
        charts.plot_base_test(ax, sweep)
        ax.autoscale()
    return figure
