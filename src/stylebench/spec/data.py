"""Which data set a study uses, and how much of it."""

from typing import Literal, NamedTuple, Self

from pydantic import model_validator

from stylebench.spec.base import Count, Settings


class Extent(NamedTuple):
    classes: int
    train_per_class: int
    test_per_class: int


EXTENTS = {
    "digits": Extent(classes=10, train_per_class=120, test_per_class=54),
    "cifar100": Extent(classes=100, train_per_class=500, test_per_class=100),
}


class DataSettings(Settings):
    name: Literal["digits", "cifar100"]
    train_per_class: Count | None = None
    test_per_class: Count | None = None

    @property
    def train_size(self) -> int:
        extent = EXTENTS[self.name]
        return extent.classes * (self.train_per_class or extent.train_per_class)

    @model_validator(mode="after")
    def _within_the_data_set(self) -> Self:
        for key in ("train_per_class", "test_per_class"):
            asked, held = getattr(self, key), getattr(EXTENTS[self.name], key)
            if asked and asked > held:
                raise ValueError(f"{key} is {asked}, but {self.name} has only {held}")
        return self
