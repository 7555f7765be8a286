"""Which data set a study uses, and how much of it."""

from typing import Literal, NamedTuple

from stylebench.spec.base import Count, Settings


class Extent(NamedTuple):
    side: int
    classes: int
    train_per_class: int
    test_per_class: int


EXTENTS = {
    "digits": Extent(side=32, classes=10, train_per_class=120, test_per_class=54),
    "cifar100": Extent(side=32, classes=100, train_per_class=500, test_per_class=100),
}


class DataSettings(Settings):
    name: Literal["digits", "cifar100"]
    train_per_class: Count | None = None
    test_per_class: Count | None = None

    @property
    def train_size(self) -> int:
        extent = EXTENTS[self.name]
        return extent.classes * (self.train_per_class or extent.train_per_class)
