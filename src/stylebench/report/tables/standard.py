"""The tables that an experiment gets without declaring them: its metrics, classes and cost."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from stylebench.report.captions import estimate_text, joined
from stylebench.report.metrics import accuracy_and_cost, class_gains, summary_of
from stylebench.report.scores import Scores
from stylebench.report.tables.model import Cell, Table, all_metrics, estimate_cell, text_cells
from stylebench.report.tuning import label_of, measure_of, trial_scores
from stylebench.spec.declarations import MAIN, Measure
from stylebench.spec.evaluations import INTERVALS, StandardTable
from stylebench.spec.recipe import BASELINE
from stylebench.spec.study import TUNING

DIFFERENCES = f"Δ is the difference from {BASELINE}, paired by seed."


def standard_tables(scores: Scores, experiment: str = MAIN) -> dict[str, Table]:
    plan, decimals = scores.plan, scores.plan.study.decimals
    settings = plan.study.experiments[experiment]
    metrics = {metric for layout in settings.tables.values() for metric in layout.metrics}
    summary = summary_of(scores, metrics, experiment)
    tables = {
        name: metrics_table(layout, summary, settings.direction_of, experiment, decimals)
        for name, layout in settings.tables.items()
    }
    tables["classes"] = classes_table(class_gains(scores, experiment), experiment, decimals)
    tables["cost"] = cost_table(accuracy_and_cost(scores, experiment), experiment, decimals)
    if not settings.tuned:
        return tables
    trials = trials_table(trial_scores(plan, experiment), measure_of(plan, experiment), decimals)
    label = partial(label_of, plan, experiment)
    return {name: _relabelled(table, label) for name, table in tables.items()} | {TUNING: trials}


def _relabelled(table: Table, label: Callable[[str], str]) -> Table:
    index = table.headings.index("method") if table.rows else 0
    rows = [[*row[:index], Cell(label(row[index].text)), *row[index + 1 :]] for row in table.rows]
    return replace(table, rows=rows)


def metrics_table(
    layout: StandardTable,
    summary: pd.DataFrame,
    direction_of: Callable[[str], int],
    experiment: str = MAIN,
    decimals: int = 1,
) -> Table:
    """Return a table with a row for each method, and for each split unless those go across."""
    data = summary[summary["metric"].isin(list(layout.metrics))]
    labels = ["method"] if layout.across == "split" else ["split", "method"]
    rows: dict[tuple[str, ...], dict[str, Cell]] = {}
    seeds = {}
    for split, of_split in data.groupby("split", sort=False):
        order = of_split["metric"].map(list(layout.metrics).index).argsort(kind="stable")
        for result in of_split.iloc[order].to_dict("records"):
            method, metric = result["method"], result["metric"]
            key = tuple(result[label] for label in labels)
            row = rows.setdefault(key, {label: Cell(result[label]) for label in labels})
            heading = str(split) if layout.across == "split" else layout.metrics[metric]
            measures = [Measure(experiment, method, metric, str(split))]
            row[heading] = estimate_cell(result, decimals, measures, direction_of(metric))
            if layout.differences:
                difference = estimate_text(result["diff"], result["diff_ci95"], f"+z.{decimals}f")
                row[f"Δ {heading}"] = Cell(difference, measures)
            seeds[key] = Cell(str(result["seeds"]), [all_metrics(experiment, method)])
    return _from_rows(
        (row | {"seeds": seeds[key]} for key, row in rows.items()),
        label_columns=len(labels),
        title=layout.title,
        notes=joined(layout.note, layout.intervals, DIFFERENCES if layout.differences else ""),
        data=data,
    )


def classes_table(gains: pd.DataFrame, experiment: str = MAIN, decimals: int = 1) -> Table:
    """Return a table of how many classes each method helps and harms, and which most."""

    def first_class(classes: pd.DataFrame) -> str:
        return "".join(
            f"{gain['class']}: {estimate_text(gain['mean'], gain['ci95'], f'+z.{decimals}f')}"
            for gain in classes.head(1).to_dict("records")
        )

    rows = []
    for split, of_split in gains.groupby("split", sort=False):
        for method, classes in of_split.groupby("method", sort=False):
            up = classes[classes["mean"] > 0].sort_values("mean", ascending=False, kind="stable")
            down = classes[classes["mean"] < 0].sort_values("mean", kind="stable")
            texts = [str(len(up)), str(len(down)), first_class(up), first_class(down)]
            measures = [all_metrics(experiment, str(method))]
            rows.append([*text_cells(split, method), *(Cell(text, measures) for text in texts)])
    return Table(
        ["split", "method", "classes up", "classes down", "largest gain", "largest loss"],
        rows,
        label_columns=2,
        title=f"Classes whose top-1 accuracy is above and below that of {BASELINE}, in points.",
        notes=f"{INTERVALS} Differences are paired by seed. The largest of many is partly luck.",
        data=gains,
    )


def cost_table(costs: pd.DataFrame, experiment: str = MAIN, decimals: int = 1) -> Table:
    """Return a table of each method's training time, and its accuracy on each split."""
    baseline_seconds = costs.loc[costs["method"] == BASELINE, "train_seconds"].mean()
    rows: dict[str, dict[str, Cell]] = {}
    for result in costs.to_dict("records"):
        method, split, seconds = result["method"], result["split"], result["train_seconds"]
        measures = [all_metrics(experiment, method)]
        rows[method] = rows.get(method, {}) | {
            "method": Cell(method),
            "training, s": Cell(f"{seconds:,.1f}", measures),
            f"over {BASELINE}": Cell(
                estimate_text(seconds / baseline_seconds, style=".2f"), measures
            ),
            "shared, s": Cell(f"{result['shared_seconds']:,.0f}", measures),
        }
        top1 = Measure(experiment, method, "top1", split)
        rows[method][split] = estimate_cell(result, decimals, [top1])
    return _from_rows(
        rows.values(),
        title="Training time, and the top-1 accuracy (%) that it buys.",
        notes=f'{INTERVALS} Times are wall times on the hardware that ran the jobs. "Shared" is '
        "what a method needs first, such as the decoder or its trials, and is paid "
        "once for all runs.",
        data=costs,
    )


def trials_table(trials: pd.DataFrame, measure: str, decimals: int) -> Table:
    rows = [
        text_cells(
            method,
            point,
            estimate_text(x, style=f".{decimals}f") or "diverged",
            "yes" if chosen else "",
        )
        for method, point, x, chosen in trials.itertuples(index=False)
    ]
    return Table(
        ["method", "settings", "validation", "chosen"],
        rows,
        label_columns=2,
        title=f"Each trial's {measure} (%) on the validation images.",
        notes="Trials have one seed, and never see a test image.",
        data=trials,
    )


def _from_rows(rows: Iterable[Mapping[str, Cell]], **fields: Any) -> Table:
    """Return the table of rows that hold their cells by heading, and may lack some."""
    rows = list(rows)
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    return Table(headings, [[row.get(name, Cell()) for name in headings] for row in rows], **fields)
