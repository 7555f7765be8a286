"""Renders a table as CSV, Markdown and LaTeX, in which users' text stays text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from stylebench.report.tables.model import Cell, Table

LATEX = str.maketrans(
    {special: f"\\{special}" for special in "_%&#${}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # After a row's `\\`, a bracket or a star would be read as its argument.
    | {"[": "{[}", "]": "{]}", "*": "{*}", "<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$"}
    | {"Δ": r"$\Delta$", "ε": r"$\epsilon$", "β": r"$\beta$", "δ": r"$\delta$"}
    | {"\N{GREEK SMALL LETTER ALPHA}": r"$\alpha$", "\N{GREEK SMALL LETTER GAMMA}": r"$\gamma$"}
)
# A spreadsheet would run text that starts with one of = + - @. An apostrophe keeps it text.
FORMULA = re.compile(r"^(?='*\s*[=+@-])")


def csv_text(frame: pd.DataFrame, float_format: str = "%.6g") -> str:
    def as_text(value: object) -> object:
        # A published number such as -0.3 is held as text, and is harmless.
        is_risky = isinstance(value, str) and not re.fullmatch(r"[+-]\d+(\.\d+)?", value)
        return FORMULA.sub("'", str(value)) if is_risky else value

    safe: pd.DataFrame = frame.apply(
        lambda column: column if is_numeric_dtype(column) else column.map(as_text)
    )
    return safe.to_csv(index=False, float_format=float_format, lineterminator="\n")


def escape_markdown(text: str) -> str:
    # An underscore within a word is no emphasis, and reads better left alone.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def escape_latex(text: str) -> str:
    return text.translate(LATEX)


def to_markdown(table: Table) -> str:
    """Return the table, and below it its caption if it has one."""
    texts, alignment = _lay_out(table, escape_markdown)
    body = texts.to_markdown(
        index=False, disable_numparse=True, colalign=alignment if len(texts) else None
    )
    return f"{body}\n\n{escape_markdown(table.caption)}" if table.caption else body


def to_latex(table: Table) -> str:
    """Return a `table` environment, which needs the booktabs package."""
    texts, alignment = _lay_out(table, escape_latex)
    columns = "".join(side[0] for side in alignment)
    return texts.to_latex(index=False, column_format=columns, caption=escape_latex(table.caption))


def write_table(table: Table, paths: Iterable[Path]) -> None:
    """Write the table to each path, in the format that its suffix names."""
    texts = {
        ".csv": csv_text(table.data),
        ".md": f"{to_markdown(table)}\n",
        ".tex": to_latex(table),
    }
    for path in paths:
        path.write_text(texts[path.suffix], encoding="utf-8")


def _lay_out(table: Table, escape: Callable[[str], str]) -> tuple[pd.DataFrame, list[str]]:
    """Return the escaped texts and each column's alignment. References get rows of their own."""
    headings, labels = list(table.headings), table.label_columns
    lines = [[cell.text for cell in row] for row in table.rows]
    sources = dict.fromkeys(name for row in table.rows for cell in row for name in cell.references)
    if sources:
        lines = [line for row in table.rows for line in _stacked(row, labels, sources)]
        headings.insert(labels, " ")
        labels += 1
    texts = pd.DataFrame(lines, columns=headings).map(escape).rename(columns=escape)
    return texts, ["left"] * labels + ["right"] * (len(headings) - labels)


def _stacked(row: Sequence[Cell], labels: int, sources: Iterable[str]) -> Iterator[list[str]]:
    """Yield a line of our numbers, then a line for each other source that has any."""
    names, cells = [cell.text for cell in row[:labels]], row[labels:]
    if any(ours := [cell.text for cell in cells]):
        yield [*names, "ours", *ours]
    for source in sources:
        if any(texts := [cell.references.get(source, "") for cell in cells]):
            yield [*[""] * labels, source, *texts]
