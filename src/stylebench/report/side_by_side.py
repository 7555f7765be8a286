"""Lays out a declared table: under each of our numbers, the authors' protocol and the paper's."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from stylebench.report.tables import INTERVALS, estimate_text
from stylebench.spec.declarations import TableSettings
from stylebench.spec.evaluations import TIMES

FilledCell = Mapping[str, Any]  # a row of cells.csv

OURS = f"Our numbers are from the last epoch. {INTERVALS}"
THEIRS = (
    '"Authors\' protocol" is the same runs measured as the paper did. "Published" is the paper\'s '
    "number, not ours."
)
VERDICTS = ("agrees", "differs")
NOT_PUBLISHED = "not published"


def number_style(table: TableSettings) -> str:
    """Times may be seconds or hours, so they take significant digits."""
    return ".3g" if all(measure.metric in TIMES for measure in table.measures()) else "z.2f"


def legend(cells: Sequence[FilledCell]) -> str:
    has_theirs = any(c["published"] or not math.isnan(c["authors_protocol"]) for c in cells)
    return f"{OURS} {THEIRS}" if has_theirs else OURS


def footnotes(cells: Sequence[FilledCell]) -> tuple[dict[str, str], str]:
    """Each status's mark, and the notes on them. What holds for every cell needs no mark."""
    statuses = list(dict.fromkeys(cell["status"] for cell in cells))
    notes = [status for status in statuses if not status.startswith((*VERDICTS, NOT_PUBLISHED))]
    marks = {} if len(statuses) == 1 else {note: f"({n})" for n, note in enumerate(notes, 1)}
    seeds = sorted({cell["seeds"] for cell in cells})
    words = [f"Seeds: {' to '.join(map(str, sorted({seeds[0], seeds[-1]})))}."]
    words += [f"{marks.get(note, 'Every cell:')} {note.rstrip('.')}." for note in notes]
    return marks, " ".join(words)


def lay_out(
    cells: Sequence[FilledCell], columns: Sequence[str], style: str
) -> tuple[pd.DataFrame, str]:
    """The grid, and the notes that its marks refer to."""
    marks, notes = footnotes(cells)
    lines = []
    for label in dict.fromkeys(cell["row"] for cell in cells):
        texts = {c["column"]: texts_of(c, style, marks) for c in cells if c["row"] == label}
        for index, source in enumerate(("ours", "authors' protocol", "published")):
            values = [texts[column][index] if column in texts else "" for column in columns]
            if any(values):
                lines.append(["" if index else label, source, *values])
    return pd.DataFrame(lines, columns=["", " ", *columns]), notes


def in_words(cell: FilledCell, style: str) -> str:
    ours, _, published = texts_of(cell, style, {})
    return f"{cell['row']}: ours {ours}" + (f", published {published}." if published else ".")


def texts_of(cell: FilledCell, style: str, marks: Mapping[str, str]) -> tuple[str, str, str]:
    ours = estimate_text(cell["mean"], cell["ci95"], style) or "no result"
    verdict = "".join(f" ({word})" for word in VERDICTS if cell["status"].startswith(word))
    return (
        f"{ours} {marks.get(cell['status'], '')}".strip(),
        estimate_text(cell["authors_protocol"], math.nan, style),
        cell["published"] + verdict,
    )
