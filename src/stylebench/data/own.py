"""A user's own images, as a data set of squares."""

from collections.abc import Iterable
from pathlib import Path

import torch

from stylebench.data.dataset import Dataset, Split
from stylebench.data.raw import RawImages
from stylebench.files import replacing
from stylebench.folders.listing import Survey
from stylebench.folders.reading import Read
from stylebench.folders.selection import Selection


def write_squares(reads: Iterable[Read], path: Path, side: int) -> list[Read]:
    """Image i goes to place i of the file. Gives the reads without their pixels."""
    kept = []
    with replacing(path) as partial, partial.open("wb") as file:
        for read in reads:
            file.write(read.square or bytes(3 * side**2))
            kept.append(read._replace(square=b""))
    return kept


def rewrite_squares(squares: Iterable[tuple[int, bytes]], path: Path) -> None:
    with path.open("rb+") as file:
        for place, square in squares:
            file.seek(place * len(square))
            file.write(square)


def as_dataset(survey: Survey, selection: Selection, images: RawImages, streamed: bool) -> Dataset:
    number = {name: index for index, name in enumerate(selection.classes)}
    splits = {}
    for name in sorted(selection.splits):  # so that `test` comes before `val`
        indices = selection.splits[name]
        labels = torch.tensor([number[survey.items[index].label] for index in indices])
        own = RawImages(images.path, images.places[indices], images.side)
        splits[name] = Split(own if streamed else own[:], labels)
    return Dataset(selection.classes, splits.pop("train"), splits)
