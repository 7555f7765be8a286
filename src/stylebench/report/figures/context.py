"""What a declared figure is drawn from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from stylebench.core.pixels import to_float
from stylebench.data.dataset import Dataset
from stylebench.plan.plan import FigureInputs, Plan
from stylebench.spec.declarations import Measure
from stylebench.store.layout import result_of
from stylebench.style.distances import load_distances
from stylebench.style.stylizer import load_stylizer
from stylebench.style.transfer import Transfer

CELL_INCHES = 1.1


@dataclass(frozen=True)
class FigureContext:
    plan: Plan
    drawn: FigureInputs
    runs: dict[str, Measure]

    def file(self, name: str) -> Path:
        return result_of(self.drawn.named[name])

    @cached_property
    def data(self) -> Dataset:
        return Dataset.load(self.file("data"))

    @cached_property
    def stylizer(self) -> Transfer:
        return load_stylizer(self.file("stylizer"), torch.device("cpu"))

    @cached_property
    def distances(self) -> Tensor:
        return load_distances(self.file("distances"))

    @cached_property
    def tested(self) -> list[int]:
        """The classes that have a test image."""
        classes: list[int] = self.data.tests["test"].labels.unique().tolist()
        return classes

    def spread_classes(self, count: int) -> list[int]:
        """Evenly spaced, so that no figure's examples are picked for how they come out."""
        return [self.tested[index * len(self.tested) // count] for index in range(count)]

    def examples(self, classes: list[int]) -> Tensor:
        """The first test image of each."""
        images, labels = self.data.tests["test"]
        return to_float(images[torch.stack([(labels == c).nonzero()[0, 0] for c in classes])])

    def by_distance(self, label: int) -> list[int]:
        """The other classes, nearest first."""
        nearest = self.distances[label].argsort().tolist()
        return [other for other in nearest if other != label and other in self.tested] or [label]
