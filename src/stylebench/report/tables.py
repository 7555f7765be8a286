"""A standard table: methods down, and splits or metrics across."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from stylebench.report.markup import write_table
from stylebench.spec.experiment import BASELINE

DIFFERENCE = "Δ"
INTERVALS = "Mean over seeds ± half its 95% t interval."
DIFFERENCES = f"{DIFFERENCE} is the difference from {BASELINE}, paired by seed."


@dataclass(frozen=True)
class Table:
    title: str
    metrics: Mapping[str, str]  # each metric's heading
    across: Literal["split", "metric"]
    differences: bool = True

    def rows(self, summary: pd.DataFrame) -> pd.DataFrame:
        return summary[summary["metric"].isin(list(self.metrics))]

    def caption(self, scale: str) -> str:
        return " ".join([self.title, INTERVALS, *[DIFFERENCES] * self.differences, scale])

    def cells(self, summary: pd.DataFrame) -> pd.DataFrame:
        """The table as text: a row for each method, and for each split unless those go across."""
        down = ["method"] if self.across == "split" else ["split", "method"]
        lines: dict[tuple[str, ...], dict[str, str]] = {}
        seeds = {}
        for _, of_split in self.rows(summary).groupby("split", sort=False):
            for row in of_split.to_dict("records"):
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

    def write(self, summary: pd.DataFrame, scale: str, stem: Path) -> None:
        labels = 1 if self.across == "split" else 2
        write_table(stem, self.rows(summary), self.cells(summary), labels, self.caption(scale))


def estimate_text(mean: float, ci95: float, style: str = "z.1f") -> str:
    if math.isnan(mean):
        return ""
    return f"{mean:{style}}" + ("" if math.isnan(ci95) else f" ± {ci95:{style.lstrip('+')}}")
