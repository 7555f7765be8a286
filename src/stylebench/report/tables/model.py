"""The table that every format renders: CSV, Markdown, LaTeX and HTML."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pandas as pd

from stylebench.report.captions import estimate_text, joined
from stylebench.report.run_result import Row
from stylebench.spec.declarations import Measure


class Merit(NamedTuple):
    """What a number is held against, to find the best."""

    contest: Hashable  # numbers compete where this is equal
    value: float  # as shown, and signed so that more is better


@dataclass(frozen=True)
class Cell:
    """Plain text, which each format escapes."""

    text: str = ""
    # What the number measures; a second measure is subtracted from the first.
    measures: Sequence[Measure] = ()
    # The same quantity by its other sources, such as "published".
    references: Mapping[str, str] = field(default_factory=dict)
    note: str = ""  # small print, which only HTML has room for
    merit: Merit | None = None


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    label_columns: int = 1  # how many of the first columns name the row, and align left
    title: str = ""
    notes: str = ""  # the caption, after the title
    data: pd.DataFrame = field(default_factory=pd.DataFrame)  # the tidy numbers, for CSV

    @property
    def caption(self) -> str:
        return joined(self.title, self.notes)

    def is_best(self, row: int, column: int) -> bool:
        """Whether a cell has the best number among its rivals: in its column, or else its row."""
        if not (own := self.rows[row][column].merit):
            return False
        for line in ([other[column] for other in self.rows], self.rows[row]):
            rivals = [c.merit.value for c in line if c.merit and c.merit.contest == own.contest]
            if len(rivals) > 1:
                return own.value == max(rivals) > min(rivals)
        return False

    def with_constant_in_notes(self, heading: str) -> "Table":
        """Return the table with that column stated in the notes, if all its cells are the same."""
        if heading not in self.headings:
            return self
        index = self.headings.index(heading)
        if len(texts := {row[index].text for row in self.rows}) != 1:
            return self
        return replace(
            self,
            headings=[*self.headings[:index], *self.headings[index + 1 :]],
            rows=[[*row[:index], *row[index + 1 :]] for row in self.rows],
            label_columns=self.label_columns - (index < self.label_columns),
            notes=joined(self.notes, f"{heading.capitalize()}: {texts.pop()}."),
        )


def text_cells(*values: object) -> list[Cell]:
    return [Cell(str(value)) for value in values]


def estimate_cell(
    row: Row, decimals: int, measures: Sequence[Measure] = (), direction: int = 1
) -> Cell:
    """Return the cell for a row of `summarise`. It competes within its experiment and split."""
    measure = measures[0] if measures else Measure("")
    value = direction * round(row["mean"], decimals)
    text = estimate_text(row["mean"], row["ci95"], f"z.{decimals}f")
    return Cell(text, measures, merit=Merit(measure._replace(method=""), value))


def all_metrics(experiment: str, method: str) -> Measure:
    """Return the measure that stands for a method's runs as a whole, with no metric or split."""
    return Measure(experiment, method, metric="", split="")
