"""Reads a matrix of class distances from the user's file, such as the StyleMix authors'."""

import codecs
import csv
import io
from collections.abc import Sequence
from pathlib import Path

import torch
from scipy.stats import spearmanr
from torch import Tensor

from stylebench.core.pixels import to_float
from stylebench.data.dataset import Dataset
from stylebench.errors import StylebenchError
from stylebench.style.adain import Moments
from stylebench.style.distances import class_distances, class_means

TORCH_STARTS = (b"\x80", b"PK\x03\x04")  # of its older format, and of its zip
# Allows for numbers that were rounded when they were printed.
TOLERANCE = 1e-4
# With fewer classes, a wrong order can't be told from a right one.
MIN_CLASSES = 10
MIN_CORRELATION = 0.3
COLOUR_SAMPLE = 200  # images a class


def read_distances(path: Path, data: Dataset) -> Tensor:
    """Returns the file's (classes, classes) distances, in the order of the data's labels."""
    content = path.read_bytes()
    try:
        is_torch = content.startswith(TORCH_STARTS)
        matrix, names = (_from_torch(content), None) if is_torch else _from_text(content)
        _check(matrix, len(data.classes))
        # Pandas numbers the columns that have no names.
        if names and (names != list(map(str, range(len(names)))) or {*names} == {*data.classes}):
            order = _order(names, data.classes)
            return matrix[order][:, order]
        _check_the_order(matrix, data)
    except ValueError as error:
        raise StylebenchError(f"style.distances.file: {path} {error}") from None
    return matrix


def _from_torch(content: bytes) -> Tensor:
    try:
        # `weights_only` builds tensors and plain values, and calls nothing that the file names.
        matrix = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except Exception:  # unpickling a damaged file can raise almost anything
        matrix = None
    if not isinstance(matrix, Tensor) or matrix.layout != torch.strided:
        raise ValueError("is damaged, or holds something other than one tensor.")
    return matrix.detach().float().contiguous()


def _from_text(content: bytes) -> tuple[Tensor, list[str] | None]:
    """Returns the numbers, and the class names in the first line if there are any."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
        lines = [line for line in text.splitlines() if line.strip(" \t,;")]
        mark = next((mark for mark in ";\t," if mark in "".join(lines[-1:]).strip()), " ")
        table = csv.reader(lines, delimiter=mark, skipinitialspace=True)
        rows = [[cell.strip() for cell in row] for row in table]
    except (UnicodeError, csv.Error):
        raise ValueError("is neither a CSV file in UTF-8 or UTF-16 nor a .pt file.") from None
    rows = [row if row[-1] else row[:-1] for row in rows]
    if len(rows) > 1 and _has_named_rows(rows):
        if [row[0] for row in rows[1:]] != rows[0][1:]:
            raise ValueError("names its rows and its columns differently, or in different orders.")
        rows = [row[1:] for row in rows]
    # Names may be numbers, so a header is also known by the extra line.
    has_header = len(rows) > 1 and (len(rows) == len(rows[0]) + 1 or not _is_number(rows[0][0]))
    names, body = (rows[0], rows[1:]) if has_header else (None, rows)
    for line, row in enumerate(body, 1 + has_header):
        if len(row) != len(rows[0]):
            raise ValueError(f"has {len(rows[0])} cells in row 1, and {len(row)} in row {line}.")
        for cell in (cell for cell in row if not _is_number(cell)):
            raise ValueError(f"has {cell[:20]!r} in row {line}, which is not a number.")
    return torch.tensor([list(map(_number, row)) for row in body]), names


def _has_named_rows(rows: list[list[str]]) -> bool:
    return not rows[0][0] or not any(_is_number(row[0]) for row in rows[1:])


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))  # a decimal comma, between semicolons


def _is_number(cell: str) -> bool:
    try:
        _number(cell)
    except ValueError:
        return False
    return True


def _check(matrix: Tensor, classes: int) -> None:
    if matrix.shape != (classes, classes):
        shape = " x ".join(map(str, matrix.shape))
        raise ValueError(
            f"holds {shape} numbers, and {classes} classes need {classes} x {classes}."
        )
    faults = {
        "is not finite": ~matrix.isfinite(),
        "is negative": matrix < 0,
        "should be 0, as a class's distance to itself": torch.diag(matrix.diag() > TOLERANCE),
        "differs from its mirror image: the matrix should be symmetric": ~matrix.isclose(
            matrix.T, TOLERANCE, TOLERANCE
        ),
    }
    for fault, cells in faults.items():
        for row, column in cells.nonzero().tolist():
            raise ValueError(
                f"has {matrix[row, column]:g} in row {row + 1}, column {column + 1} of its "
                f"numbers, which {fault}."
            )


def _order(names: Sequence[str], classes: Sequence[str]) -> list[int]:
    """Returns the file's index of each of `classes`."""
    if absent := [name for name in classes if name not in names]:
        raise ValueError(f"does not name the data's class(es) {', '.join(absent[:5])}.")
    return [names.index(name) for name in classes]


def colour_correlation(matrix: Tensor, data: Dataset) -> float:
    """Returns the rank correlation of `matrix` with the distances between the classes' colours."""
    images, labels = data.train

    def colours(rows: Tensor) -> Tensor:
        return torch.cat(Moments.of(to_float(images[rows[:COLOUR_SAMPLE]])), 1)

    of_colours = class_distances(class_means(colours, labels, len(matrix)))
    pairs = torch.ones_like(matrix, dtype=torch.bool).triu(1)
    return float(spearmanr(matrix[pairs], of_colours[pairs]).statistic)


def _check_the_order(matrix: Tensor, data: Dataset) -> None:
    """Colour is part of style, so a matrix in the labels' order ranks pairs much as colour does."""
    if len(matrix) < MIN_CLASSES:
        return
    if (correlation := colour_correlation(matrix, data)) < MIN_CORRELATION:
        raise ValueError(
            f"seems to have another order of classes, or to be of other images: its rank "
            f"correlation with the classes' colours is only {correlation:.2f}. If it is right, "
            f"save it as a CSV whose first line names the classes ({data.classes[0]}, ...)."
        )
