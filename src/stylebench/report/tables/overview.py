"""The table of methods by experiments."""

import pandas as pd

from stylebench.report.captions import estimate_text, joined
from stylebench.report.metrics import summarise
from stylebench.report.overview import headline_measures, mean_outcomes, overall_labels
from stylebench.report.scores import Scores
from stylebench.report.tables.model import Cell, Table, estimate_cell
from stylebench.report.tables.standard import DIFFERENCES
from stylebench.spec.evaluations import INTERVALS


def overview_table(scores: Scores) -> Table:
    plan, study = scores.plan, scores.plan.study
    measures, means = headline_measures(study), mean_outcomes(scores)
    splits = {name: experiment.data.headline_split for name, experiment in study.standard.items()}
    outcomes = {
        (method, measure.split, name): values
        for method, own in measures.items()
        for name, measure in own.items()
        if len(values := scores.outcomes(measure))
    }
    each = summarise(outcomes, "experiment")
    mean = summarise({(method, "", ""): own for method, own in means.items()}, "experiment")
    cells = {
        (row["method"], row["experiment"]): estimate_cell(
            row, study.decimals, [measures[row["method"]][row["experiment"]]]
        )
        for row in each.to_dict("records")
    }
    ends = {
        row["method"]: [
            estimate_cell(row, study.decimals),
            Cell(estimate_text(row["diff"], row["diff_ci95"], f"+z.{study.decimals}f")),
        ]
        for row in mean.to_dict("records")
    }
    rows = [
        [
            Cell(label),
            *(cells.get((method, name), Cell()) for name in splits),
            *ends.get(method, [Cell(), Cell()] if ends else []),
        ]
        for method, label in overall_labels(plan).items()
    ]
    shifted = [
        f"{split} in {name}" for name, split in splits.items() if split not in ("test", name)
    ]
    return Table(
        ["method", *splits, *(["mean", "Δ mean"] if ends else [])],
        rows,
        title="Top-1 accuracy (%) of each method in each experiment.",
        notes=joined(
            (
                "A domain's column tests on it, after training on the others."
                if any(name == split for name, split in splits.items())
                else ""
            ),
            f"The split is {', '.join(shifted)}." if shifted else "",
            INTERVALS,
            f"The mean weighs the experiments equally. {DIFFERENCES}" if ends else "",
        ),
        data=pd.concat([each, mean.assign(split="mean")]) if ends else each,
    )
