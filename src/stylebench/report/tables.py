"""A table is a declaration; this module fills it and writes it as CSV, Markdown and LaTeX."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from stylebench.spec.study import BASELINE

DIFFERENCE = "Δ"
INTERVALS = "Mean over seeds ± half its 95% t interval."
DIFFERENCES = f"{DIFFERENCE} is the difference from {BASELINE}, paired by seed."
LATEX = str.maketrans(
    {"_": r"\_", "%": r"\%", "±": r"$\pm$", "Δ": r"$\Delta$", "ε": r"$\epsilon$", "β": r"$\beta$"}
)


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
                line[heading] = _estimate(row["mean"], row["ci95"])
                if self.differences:
                    line[f"{DIFFERENCE} {heading}"] = _estimate(row["diff"], row["diff_ci95"], "+")
                seeds[key] = str(row["seeds"])
        return pd.DataFrame([line | {"seeds": seeds[key]} for key, line in lines.items()])

    def markdown(self, summary: pd.DataFrame, scale: str) -> str:
        cells = self.cells(summary)
        align = ["left" if name in ("split", "method") else "right" for name in cells]
        grid = cells.to_markdown(index=False, disable_numparse=True, colalign=align)
        return f"{grid}\n\n{self.caption(scale)}\n"

    def latex(self, summary: pd.DataFrame, scale: str) -> str:
        """Needs the booktabs package. A study's names hold no special character but `_`."""
        cells = self.cells(summary)
        align = "".join("l" if name in ("split", "method") else "r" for name in cells)
        text = cells.to_latex(index=False, column_format=align, caption=self.caption(scale))
        return text.translate(LATEX)

    def write(self, summary: pd.DataFrame, scale: str, stem: Path) -> None:
        self.rows(summary).to_csv(stem.with_suffix(".csv"), index=False, float_format="%.4f")
        stem.with_suffix(".md").write_text(self.markdown(summary, scale), encoding="utf-8")
        stem.with_suffix(".tex").write_text(self.latex(summary, scale), encoding="utf-8")


def _estimate(mean: float, ci95: float, sign: str = "") -> str:
    if math.isnan(mean):
        return ""
    return f"{mean:{sign}z.1f}" + ("" if math.isnan(ci95) else f" ± {ci95:.1f}")
