"""A user's own images, as a data set of squares."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import torch

from stylebench.data.dataset import Dataset, Split, rank_in_class
from stylebench.data.raw import RawImages
from stylebench.files import replacing
from stylebench.sources.listing import Survey, in_order
from stylebench.sources.reading import Read
from stylebench.sources.selection import ChosenImages


def write_squares(reads: Iterable[Read], path: Path, side: int) -> list[Read]:
    """Writes the images to `path` in order, blank if damaged. Returns the reads without pixels."""
    kept = []
    with replacing(path) as partial, partial.open("wb") as file:
        for read in reads:
            file.write(read.square or bytes(3 * side**2))
            kept.append(read._replace(square=b""))
    return kept


def rewrite_squares(squares: Iterable[tuple[int, bytes]], path: Path) -> None:
    with path.open("rb+") as file:
        for index, square in squares:
            file.seek(index * len(square))
            file.write(square)


def subset(survey: Survey, selection: ChosenImages, most: Mapping[str, int | None]) -> ChosenImages:
    """Returns `selection` with at most `most[split]` images per class in each split."""
    splits = {}
    for name, indices in selection.splits.items():
        kept = rank_in_class(_labels(survey, selection, name)) < (most[name] or len(indices))
        splits[name] = torch.tensor(indices)[kept].tolist()
    return selection._replace(splits=splits)


def as_dataset(
    survey: Survey, selection: ChosenImages, images: RawImages, streamed: bool
) -> Dataset:
    splits = {}
    for name in in_order(selection.splits):
        own = RawImages(images.path, images.places[selection.splits[name]], images.side)
        splits[name] = Split(own if streamed else own[:], _labels(survey, selection, name))
    return Dataset(selection.classes, splits.pop("train"), splits)


def _labels(survey: Survey, selection: ChosenImages, split: str) -> torch.Tensor:
    number = {name: index for index, name in enumerate(selection.classes)}
    return torch.tensor([number[survey.items[index].label] for index in selection.splits[split]])
