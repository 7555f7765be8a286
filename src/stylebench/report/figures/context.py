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
    inputs: FigureInputs
    runs: dict[str, Measure]

    def file(self, name: str) -> Path:
        return result_of(self.inputs.named[name])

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
    def tested_classes(self) -> list[int]:
        classes: list[int] = self.data.tests["test"].labels.unique().tolist()
        return classes

    def spread_classes(self, count: int) -> list[int]:
        """Return evenly spaced classes, so that no example is picked for how it comes out."""
        classes = self.tested_classes
        return [classes[index * len(classes) // count] for index in range(count)]

    def examples(self, classes: list[int]) -> Tensor:
        """Return the first test image of each class."""
        images, labels = self.data.tests["test"]
        return to_float(images[torch.stack([(labels == c).nonzero()[0, 0] for c in classes])])

    def by_distance(self, label: int) -> list[int]:
        """Return the other classes, nearest in style first; the class itself if it is alone."""
        nearest = self.distances[label].argsort().tolist()
        return [c for c in nearest if c != label and c in self.tested_classes] or [label]
