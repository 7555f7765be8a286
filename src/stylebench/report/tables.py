"""A standard table: methods down, and splits or metrics across."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pandas as pd

from stylebench.report.markup import write_table
from stylebench.spec.recipe import BASELINE

DIFFERENCE = "Δ"
INTERVALS = "Mean ± half its 95% interval, which covers both the seeds and the test images."
DIFFERENCES = f"{DIFFERENCE} is the difference from {BASELINE}, paired by seed."


@dataclass(frozen=True)
class Sheet:
    """A finished table."""

    title: str
    notes: str
    numbers: pd.DataFrame
    grid: pd.DataFrame  # the same as text
    labels: int  # how many of its columns name the row
    # The split and the metric under a heading; the split is empty where each row has its own.
    measures: Mapping[str, tuple[str, str]] = field(default_factory=dict)

    def write(self, stem: Path, scale: str) -> None:
        write_table(
            stem, self.numbers, self.grid, self.labels, f"{self.title} {self.notes} {scale}"
        )


@dataclass(frozen=True)
class Table:
    title: str
    metrics: Mapping[str, str]  # each metric's heading
    across: Literal["split", "metric"]
    differences: bool = True
    note: str = ""

    def rows(self, summary: pd.DataFrame) -> pd.DataFrame:
        return summary[summary["metric"].isin(list(self.metrics))]

    def cells(self, summary: pd.DataFrame) -> pd.DataFrame:
        """The table as text: a row for each method, and for each split unless those go across."""
        down = ["method"] if self.across == "split" else ["split", "method"]
        lines: dict[tuple[str, ...], dict[str, str]] = {}
        seeds = {}
        for _, of_split in self.rows(summary).groupby("split", sort=False):
            place = of_split["metric"].map(list(self.metrics).index)
            for row in of_split.iloc[place.argsort(kind="stable")].to_dict("records"):
                key = tuple(row[name] for name in down)
                line = lines.setdefault(key, dict(zip(down, key, strict=True)))
                heading = row["split"] if self.across == "split" else self.metrics[row["metric"]]
                line[heading] = estimate_text(row["mean"], row["ci95"])
                if self.differences:
                    line[f"{DIFFERENCE} {heading}"] = estimate_text(
                        row["diff"], row["diff_ci95"], "+z.1f"
                    )
                seeds[key] = str(row["seeds"])
        return pd.DataFrame([line | {"seeds": seeds[key]} for key, line in lines.items()]).fillna(
            ""
        )

    def sheet(self, summary: pd.DataFrame) -> Sheet:
        rows, by_split = self.rows(summary), self.across == "split"
        measures = {
            prefix + (split if by_split else self.metrics[metric]): (split * by_split, metric)
            for split, metric in zip(rows["split"], rows["metric"], strict=True)
            for prefix in ("", f"{DIFFERENCE} ")
        }
        notes = " ".join(filter(None, [self.note, INTERVALS, DIFFERENCES * self.differences]))
        return Sheet(self.title, notes, rows, self.cells(summary), 1 if by_split else 2, measures)


def estimate_text(mean: float, ci95: float, style: str = "z.1f") -> str:
    if math.isnan(mean):
        return ""
    return f"{mean:{style}}" + ("" if math.isnan(ci95) else f" ± {ci95:{style.lstrip('+')}}")
