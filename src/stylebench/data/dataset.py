"""A prepared data set: a training split and any number of named test splits."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from stylebench.core import storage
from stylebench.errors import StylebenchError


class Split(NamedTuple):
    images: Tensor  # (N, 3, H, W), uint8
    labels: Tensor  # (N,), int64

    @classmethod
    def from_arrays(cls, images: np.ndarray, labels: ArrayLike) -> Self:
        """`images` is (N, H, W, 3), as decoders give them."""
        return cls(torch.tensor(images).permute(0, 3, 1, 2), torch.tensor(labels).long())

    def take(self, rows: Tensor) -> "Split":
        return Split(self.images[rows], self.labels[rows])

    def to(self, device: torch.device) -> "Split":
        return Split(self.images.to(device), self.labels.to(device))

    def first_per_class(self, count: int | None) -> "Split":
        if count is None:
            return self
        if count > (fewest := int(self.labels.bincount().min())):
            raise StylebenchError(f"{count} images a class are asked for, but one has {fewest}.")
        return self.take(rank_in_class(self.labels) < count)


def rank_in_class(labels: Tensor) -> Tensor:
    """For each row, how many earlier rows have its label."""
    in_order, order = labels.sort(stable=True)
    ranks = torch.arange(len(labels)) - torch.searchsorted(in_order, in_order)
    return ranks[order.argsort()]


@dataclass(frozen=True)
class Dataset:
    """Every split is in a fixed shuffled order, so its first rows are a fair sample of it."""

    classes: list[str]
    train: Split
    tests: dict[str, Split]

    def subset(self, train_per_class: int | None, test_per_class: int | None) -> "Dataset":
        tests = {name: split.first_per_class(test_per_class) for name, split in self.tests.items()}
        return Dataset(self.classes, self.train.first_per_class(train_per_class), tests)

    def colour_moments(self) -> tuple[Tensor, Tensor]:
        """Mean and deviation of each colour of the training images, on the [0, 1] scale."""
        # A histogram is exact, and needs no floating-point copy of the images.
        planes = self.train.images.unbind(1)
        counts = torch.stack([plane.flatten().bincount(minlength=256) for plane in planes]).double()
        shares, levels = counts / counts.sum(1, keepdim=True), torch.arange(256).double() / 255
        mean = shares @ levels
        return mean.float(), (shares @ levels**2 - mean**2).sqrt().float()

    def save(self, path: Path) -> None:
        tensors: dict[str, Tensor] = {}
        for name, split in {"train": self.train, **self.tests}.items():
            tensors |= {f"{name}/images": split.images, f"{name}/labels": split.labels}
        storage.save(path, "data", tensors, classes=self.classes, tests=list(self.tests))

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, details = storage.load(path, "data")

        def split(name: str) -> Split:
            return Split(tensors[f"{name}/images"], tensors[f"{name}/labels"])

        tests = {name: split(name) for name in details["tests"]}
        return cls(details["classes"], split("train"), tests)
