"""Renders a table as CSV, Markdown and LaTeX, in which users' text stays text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from string import Template

import pandas as pd
from pandas.api.types import is_numeric_dtype

from stylebench.report.captions import joined
from stylebench.report.tables.model import Cell, Table

LATEX = str.maketrans(
    {special: f"\\{special}" for special in "_%&#${}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # After a row's `\\`, a bracket or a star would be read as its argument.
    | {"[": "{[}", "]": "{]}", "*": "{*}", "<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$"}
    | {"Δ": r"$\Delta$", "ε": r"$\epsilon$", "β": r"$\beta$", "δ": r"$\delta$"}
    | {"\N{GREEK SMALL LETTER ALPHA}": r"$\alpha$", "\N{GREEK SMALL LETTER GAMMA}": r"$\gamma$"}
)
# A table that is too wide shrinks to fit, in a document that has graphicx. The notes go
# below it, since LaTeX fails on a caption of some 3,000 letters.
LATEX_TABLE = Template(
    r"""\begin{table}
\centering
\caption{$caption}
\label{tab:$label}
\providecommand{\resizebox}[3]{#3}%
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
$tabular}
\par\smallskip
\parbox{\linewidth}{\footnotesize $notes}
\end{table}
"""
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
    texts, alignment = _lay_out(table, escape_markdown, lambda text, is_best: text)
    body = texts.to_markdown(
        index=False, disable_numparse=True, colalign=alignment if len(texts) else None
    )
    return f"{body}\n\n{escape_markdown(table.caption)}" if table.caption else body


def to_latex(table: Table, name: str = "table") -> str:
    """Return a `table` environment with the label `tab:<name>`. It needs the booktabs package."""

    def number(text: str, is_best: bool) -> str:
        text = re.sub(r"(?<!\S)-(?=\d)", "$-$", text)
        return rf"\textbf{{{text}}}" if is_best else text

    texts, alignment = _lay_out(table, escape_latex, number)
    columns = "".join(side[0] for side in alignment) or "l"
    has_bold = texts.map(lambda text: text.startswith(r"\textbf")).any(axis=None)
    return LATEX_TABLE.substitute(
        caption=escape_latex(joined(table.title, "The best is in bold." if has_bold else "")),
        notes=escape_latex(table.notes),
        label=re.sub(r"[^\w.+:-]", "-", name.replace("/", ":")),
        tabular=texts.to_latex(index=False, column_format=columns).strip(),
    )


def write_table(table: Table, paths: Iterable[Path], name: str = "table") -> None:
    """Write the table to each path, in the format that its suffix names."""
    texts = {
        ".csv": csv_text(table.data),
        ".md": f"{to_markdown(table)}\n",
        ".tex": to_latex(table, name),
    }
    for path in paths:
        path.write_text(texts[path.suffix], encoding="utf-8")


def _lay_out(
    table: Table, escape: Callable[[str], str], number: Callable[[str, bool], str]
) -> tuple[pd.DataFrame, list[str]]:
    """Return the escaped texts and each column's alignment. References get rows of their own."""

    def shown(row: int, column: int, cell: Cell) -> Cell:
        if column < table.label_columns:
            return Cell(escape(cell.text))
        others = {name: number(escape(x), False) for name, x in cell.references.items() if x}
        return Cell(number(escape(cell.text), table.is_best(row, column)), references=others)

    rows = [[shown(r, c, cell) for c, cell in enumerate(row)] for r, row in enumerate(table.rows)]
    headings, labels = list(map(escape, table.headings)), table.label_columns
    lines = [[cell.text for cell in row] for row in rows]
    if sources := dict.fromkeys(name for row in rows for cell in row for name in cell.references):
        lines = [line for row in rows for line in _stacked(row, labels, sorted(sources))]
        headings.insert(labels, " ")
        labels += 1
    alignment = ["left"] * labels + ["right"] * (len(headings) - labels)
    return pd.DataFrame(lines, columns=headings), alignment[: len(headings)]


def _stacked(row: Sequence[Cell], labels: int, sources: Iterable[str]) -> Iterator[list[str]]:
    """Yield a line of our numbers, then a line for each other source that has any."""
    names, cells = [cell.text for cell in row[:labels]], row[labels:]
    if any(ours := [cell.text for cell in cells]):
        yield [*names, "ours", *ours]
    for source in sources:
        if any(texts := [cell.references.get(source, "") for cell in cells]):
            yield [*[""] * labels, source, *texts]
