"""Tables, figures and claims, as data: each names the runs and metrics that fill it."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar
from unicodedata import category

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from stylebench.spec.base import Name, Settings

T = TypeVar("T")

# The name of the one experiment of a study that lists none.
MAIN = "main"
NO_CELL = "-"


def _plain_text(text: str) -> str:
    line = " ".join(text.split())  # a pasted or folded title holds odd spaces
    if not line[:1].strip("=+-@") or any(category(character) == "Cc" for character in line):
        raise ValueError("Text holds no control codes, and does not start with = + - or @")
    return line


def _as_printed(value: Any) -> list[str]:
    if isinstance(value, list) and all(isinstance(number, str) for number in value):
        value = " ".join(value)
    if not isinstance(value, str):
        raise ValueError('Write the numbers as text, such as "3.10" or 16.45 3.69')
    numbers = value.split()
    if not all(re.fullmatch(r"-|[+-]?\d+(\.\d+)?", number) for number in numbers):
        raise ValueError(f"Input should be numbers with spaces between, or {NO_CELL} for no cell")
    return numbers


Text = Annotated[str, AfterValidator(_plain_text)]
Printed = Annotated[tuple[str, ...], BeforeValidator(_as_printed)]
# One value for the whole row, or a list with one for each column.
PerColumn = Annotated[
    tuple[T | None, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
]


class Pick(Settings):
    """Part of a measure: any of its experiment, method, metric and split."""

    #: The experiment. Default: `main`.
    experiment: Name | None = None
    #: One of the experiment's methods. Default: required, at some level.
    method: Name | None = None
    #: One of [the metrics](outputs.md#metrics). Default: `top1`.
    metric: str | None = None
    #: A test split, or `target_mean`. Default: `test`.
    split: str | None = None


class Measure(NamedTuple):
    """A metric of one method in one experiment. It has one value for each seed."""

    experiment: str = MAIN
    method: str = ""
    metric: str = "top1"
    split: str = "test"

    def but(self, *picks: Pick) -> "Measure":
        changes = {key: value for pick in picks for key, value in pick if value is not None}
        return self._replace(**changes)


class DeclaredCell(NamedTuple):
    row: str
    column: str
    measure: Measure
    minus: Measure | None = None
    published: str | None = None
    incomparable: str | None = None

    @property
    def measures(self) -> list[Measure]:
        return [self.measure, self.minus] if self.minus else [self.measure]


class Row(Settings):
    #: The row's experiment. Default: the column's or table's.
    experiment: PerColumn[Name] = (None,)
    #: The row's method. Default: the column's or table's.
    method: PerColumn[Name] = (None,)
    #: The row's metric. Default: the column's or table's.
    metric: PerColumn[str] = (None,)
    #: The row's split. Default: the column's or table's.
    split: PerColumn[str] = (None,)
    #: The keys of a measure to subtract. Default: none.
    minus: PerColumn[Pick] = (None,)
    #: The paper's numbers, one per column, in one string such as `16.45 3.69`. A `-` leaves that
    #: cell out.
    published: Printed | None = None
    #: A reason why the row can't be compared with its published numbers.
    incomparable: Text | None = None

    def at(self, key: str, column: int) -> Any:
        values = getattr(self, key) or (None,)
        return values[column] if len(values) > 1 else values[0]


class TableSettings(Pick):
    """A declared table. A column's keys override the table's, and a row's override both."""

    #: The start of the table's caption.
    title: Text
    #: Show error rates: 100 minus each accuracy.
    errors: bool = False
    #: A mapping from headings to the keys of [a measure](#measures).
    columns: Annotated[dict[Text, Pick], Field(min_length=1)]
    #: A mapping from labels to [rows](#rows).
    rows: Annotated[dict[Text, Row], Field(min_length=1)]
    #: Extra rows of one number each, which are printed in the caption.
    caption: dict[Text, Row] = {}

    @model_validator(mode="after")
    def _rows_fit_the_columns(self) -> Self:
        for label, row in self.rows.items():
            for key, values in row:
                allowed = {len(self.columns)} | (set() if key == "published" else {1})
                if isinstance(values, tuple) and len(values) not in allowed:
                    raise ValueError(
                        f"rows.{label}.{key}: {len(values)} values for {len(self.columns)} columns"
                    )
        return self

    def cells(self) -> list[DeclaredCell]:
        return list(self._cells(self.rows, self.columns))

    def caption_cells(self) -> list[DeclaredCell]:
        return list(self._cells(self.caption, {"": Pick()}))

    def measures(self) -> list[Measure]:
        return [one for cell in self.cells() + self.caption_cells() for one in cell.measures]

    def _cells(self, rows: dict[str, Row], columns: dict[str, Pick]) -> Iterator[DeclaredCell]:
        of_table = Pick(**{key: getattr(self, key) for key in Pick.model_fields})
        for label, row in rows.items():
            for index, (heading, of_column) in enumerate(columns.items()):
                of_row = Pick(**{key: row.at(key, index) for key in Pick.model_fields})
                measure = Measure().but(of_table, of_column, of_row)
                minus, published = row.at("minus", index), row.at("published", index)
                if published != NO_CELL:
                    minus = minus and measure.but(minus)
                    yield DeclaredCell(label, heading, measure, minus, published, row.incomparable)


class ClaimSettings(Settings):
    """A claim that a measure is higher than each rival, whose keys default to its own."""

    #: Where the claim comes from, such as a paper's table.
    source: Text = "ours"
    #: [The measure](#measures) that is claimed to be higher.
    measure: Pick
    #: A list of rival measures, whose keys default to those of `measure`.
    beats: Annotated[tuple[Pick, ...], Field(min_length=1)]

    def measures(self) -> list[Measure]:
        """Returns the claim's own measure, followed by its rivals."""
        own = Measure().but(self.measure)
        return [own, *(own.but(rival) for rival in self.beats)]


class Drawing(NamedTuple):
    module: str  # in `stylebench.report.figures`
    needs: tuple[str, ...] = ()  # the experiment's steps, besides its data
    evaluations: tuple[str, ...] = ()  # of each of the figure's runs
    every_seed: bool = True


DRAWINGS = {
    "methods": Drawing("mixing", ("stylizer",)),
    "feature_maps": Drawing("mixing", ("stylizer",)),
    "content_style_grid": Drawing("mixing", ("stylizer",)),
    "t_sweep": Drawing("mixing", ("stylizer",)),
    "gamma_style_grid": Drawing("mixing", ("stylizer",)),
    "gamma_sweep": Drawing("mixing", ("stylizer", "distances")),
    "auto_gamma": Drawing("mixing", ("stylizer", "distances")),
    "nearest_classes": Drawing("styles", ("distances",)),
    "bank_styles": Drawing("styles", ("stylizer", "in_data", "out_of_data")),
    "grad_cam": Drawing("attention", evaluations=("train",), every_seed=False),
    "accuracy_curves": Drawing("training", evaluations=("train",)),
    "fusion_search": Drawing("training", evaluations=("fusion", "fusion_by_class")),
}


class FigureSettings(Settings):
    #: The figure's title.
    title: Text
    #: One of [the plot types](../how-to/papers.md#figures).
    draw: Literal[*DRAWINGS]  # type: ignore[valid-type]
    #: The figure uses the first of these experiments whose data is available.
    experiments: Annotated[tuple[Name, ...], Field(min_length=1)] = (MAIN,)
    #: A mapping from labels to [measures](#measures). `grad_cam`, `accuracy_curves` and
    #: `fusion_search` need it, and the other plot types refuse it.
    runs: dict[Text, Pick] = {}

    @model_validator(mode="after")
    def _has_its_runs(self) -> Self:
        if bool(self.runs) != bool(DRAWINGS[self.draw].evaluations):
            raise ValueError(f"{self.draw} {'takes no' if self.runs else 'needs'} `runs`")
        return self

    def measures(self, experiment: str) -> dict[str, Measure]:
        return {label: Measure(experiment).but(pick) for label, pick in self.runs.items()}
