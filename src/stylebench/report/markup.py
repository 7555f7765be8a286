"""Writes a grid of text as CSV, Markdown and LaTeX, in which any text stays text."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

LATEX = str.maketrans(
    {special: f"\\{special}" for special in "_%&#${}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # After a row's `\\`, a bracket or a star would be read as its argument.
    | {"[": "{[}", "]": "{]}", "*": "{*}", "<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$"}
    | {"Δ": r"$\Delta$", "ε": r"$\epsilon$", "β": r"$\beta$", "δ": r"$\delta$"}
    | {"\N{GREEK SMALL LETTER ALPHA}": r"$\alpha$", "\N{GREEK SMALL LETTER GAMMA}": r"$\gamma$"}
)


# A spreadsheet would run text that starts with one of = + - @. An apostrophe keeps it text.
FORMULA = r"(?='*\s*[=+@-])"


def csv_text(frame: pd.DataFrame, float_format: str = "%.6g") -> str:
    def as_text(value: object) -> object:
        # A published number such as -0.3 is held as text, and is harmless.
        is_risky = isinstance(value, str) and not re.fullmatch(r"[+-]\d+(\.\d+)?", value)
        return re.sub(f"^{FORMULA}", "'", str(value)) if is_risky else value

    safe: pd.DataFrame = frame.apply(
        lambda column: column if is_numeric_dtype(column) else column.map(as_text)
    )
    return safe.to_csv(index=False, float_format=float_format, lineterminator="\n")


def read_csv(path: Path, names: Sequence[str]) -> pd.DataFrame:
    """The inverse. The columns `names` stay text, since a class may be called `NA` or `007`."""
    frame = pd.read_csv(
        path, dtype=dict.fromkeys(names, str), keep_default_na=False, na_values=[""]
    )
    for name in frame.columns.intersection(list(names)):
        frame[name] = frame[name].str.replace(re.compile(f"^'{FORMULA}"), "", regex=True)
    return frame


def as_markdown(text: str) -> str:
    """An underscore within a word is no emphasis, and reads better left alone."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def markdown_grid(grid: pd.DataFrame, labels: int) -> str:
    """The first `labels` columns are aligned left, and the rest right."""
    align = ["left" if index < labels else "right" for index in range(grid.shape[1])]
    escaped = grid.map(as_markdown).rename(columns=as_markdown)
    return escaped.to_markdown(
        index=False, disable_numparse=True, colalign=align if len(grid) else None
    )


def latex_table(grid: pd.DataFrame, labels: int, caption: str) -> str:
    """Needs the booktabs package."""

    def escape(text: str) -> str:
        return text.translate(LATEX)

    align = "l" * labels + "r" * (grid.shape[1] - labels)
    escaped = grid.map(escape).rename(columns=escape)
    return escaped.to_latex(index=False, column_format=align, caption=escape(caption))


def write_table(
    stem: Path, numbers: pd.DataFrame, grid: pd.DataFrame, labels: int, caption: str
) -> None:
    texts = {
        "csv": csv_text(numbers),
        "md": f"{markdown_grid(grid, labels)}\n\n{as_markdown(caption)}\n",
        "tex": latex_table(grid, labels, caption),
    }
    for form, text in texts.items():
        stem.with_name(f"{stem.name}.{form}").write_text(text, encoding="utf-8")
