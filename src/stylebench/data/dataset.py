"""A prepared data set: a training split and any number of named test splits."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from stylebench.core import storage
from stylebench.data.images import Images
from stylebench.data.packed import Pack, PackedImages
from stylebench.data.raw import RawImages
from stylebench.errors import StylebenchError
from stylebench.sources.data_dir import PIXELS

# Streamed images have their colour moments taken from this many.
COLOUR_SAMPLE = 2000


class Split(NamedTuple):
    images: Images  # (N, 3, H, W), uint8
    labels: Tensor  # (N,), int64

    @classmethod
    def from_arrays(cls, images: np.ndarray, labels: ArrayLike) -> Self:
        """Returns the split of `images`, which are (N, H, W, 3), as decoders give them."""
        return cls(torch.from_numpy(images).permute(0, 3, 1, 2), torch.tensor(labels).long())

    @classmethod
    def in_canonical_order(cls, images: np.ndarray, labels: ArrayLike) -> Self:
        """Returns the split shuffled by content, so every source gives the same subsets."""
        labels = np.asarray(labels)
        keys = np.array([hashlib.sha256(image.tobytes()).hexdigest() for image in images])
        order = np.lexsort((labels, keys))
        return cls.from_arrays(images[order], labels[order])

    def take(self, rows: Tensor) -> "Split":
        return Split(self.images[rows], self.labels[rows])

    def to(self, device: torch.device) -> "Split":
        """Returns the split on `device`. Streamed images stay on the disk."""
        images = self.images.to(device) if isinstance(self.images, Tensor) else self.images
        return Split(images, self.labels.to(device))

    def first_per_class(self, count: int | None) -> "Split":
        return self if count is None else self.take(first_per_class(self.labels, count))


def first_per_class(labels: Tensor, count: int) -> Tensor:
    if count > (fewest := int(labels.bincount().min())):
        raise StylebenchError(f"{count} images a class are asked for, but one has {fewest}.")
    return (rank_in_class(labels) < count).nonzero()[:, 0]


def rank_in_class(labels: Tensor) -> Tensor:
    """Returns, for each row, how many earlier rows have its label."""
    in_order, order = labels.sort(stable=True)
    ranks = torch.arange(len(labels)) - torch.searchsorted(in_order, in_order)
    return ranks[order.argsort()]


@dataclass(frozen=True)
class Dataset:
    """A data set's splits. Each is shuffled once, so its first rows are a fair sample."""

    classes: list[str]
    train: Split
    tests: dict[str, Split]

    @property
    def splits(self) -> dict[str, Split]:
        return {"train": self.train, **self.tests}

    def subset(self, train_per_class: int | None, test_per_class: int | None) -> "Dataset":
        tests = {name: split.first_per_class(test_per_class) for name, split in self.tests.items()}
        return Dataset(self.classes, self.train.first_per_class(train_per_class), tests)

    def colour_moments(self) -> tuple[Tensor, Tensor]:
        """Mean and deviation of each colour of the training images, on the [0, 1] scale."""
        # A histogram is exact, and needs no floating-point copy of the images.
        images = self.train.images
        planes = (images if isinstance(images, Tensor) else images[:COLOUR_SAMPLE]).unbind(1)
        counts = torch.stack([plane.flatten().bincount(minlength=256) for plane in planes]).double()
        shares, levels = counts / counts.sum(1, keepdim=True), torch.arange(256).double() / 255
        mean = shares @ levels
        return mean.float(), (shares @ levels**2 - mean**2).sqrt().float()

    def save(self, path: Path) -> None:
        """Writes the splits. Streamed images must lie beside `path`, which indexes them."""
        parts = {}
        for name, (images, labels) in self.splits.items():
            if isinstance(images, Tensor):
                parts[name] = {"images": images, "labels": labels}
            elif isinstance(images, RawImages):
                side = torch.tensor(images.side)
                parts[name] = {"places": images.places, "side": side, "labels": labels}
            else:
                starts = {f"starts/{side}": pack.starts for side, pack in images.packs.items()}
                parts[name] = {**starts, "labels": labels}
        details = {"classes": self.classes, "tests": list(self.tests)}
        storage.save(path, "data", storage.joined(parts), **details)

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, details = storage.load(path, "data")

        def split(name: str) -> Split:
            own = storage.within(name, tensors)
            if "places" in own:
                raw = RawImages(path.with_name(PIXELS), own["places"], int(own["side"]))
                return Split(raw, own["labels"])
            packs = {
                int(side): Pack(Pack.place(path.parent, name, int(side)), starts)
                for side, starts in storage.within("starts", own).items()
            }
            return Split(PackedImages(packs) if packs else own["images"], own["labels"])

        tests = {name: split(name) for name in details["tests"]}
        return cls(details["classes"], split("train"), tests)


def input_moments(
    data: Dataset, mean: Sequence[float] | None, std: Sequence[float] | None
) -> tuple[Tensor, Tensor]:
    """Returns what a classifier standardises by: `mean` and `std`, or else the data's own."""
    own_mean, own_std = data.colour_moments()
    return torch.tensor(mean) if mean else own_mean, torch.tensor(std) if std else own_std
