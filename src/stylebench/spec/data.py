"""Which data set a study uses, and how much of it."""

from typing import Literal, NamedTuple

from stylebench.spec.base import Count, Settings

DatasetName = Literal["digits", "cifar10", "cifar100", "stl10", "caltech256", "imagenet"]
# Unlabelled images, which lend their styles or train the decoder.
PictureSet = Literal["paintings", "photos", "dtd", "tiles"]
# These are the user's own, and can't be downloaded.
FolderName = Literal["imagenet", "paintings", "photos"]


class Extent(NamedTuple):
    side: int  # of the images that a classifier sees
    classes: int
    train: int
    test: int
    # In the smallest class.
    train_per_class: int
    test_per_class: int


EXTENTS = {
    "digits": Extent(32, 10, 1200, 597, 120, 54),
    "cifar10": Extent(32, 10, 50_000, 10_000, 5000, 1000),
    "cifar100": Extent(32, 100, 50_000, 10_000, 500, 100),
    "stl10": Extent(96, 10, 5000, 8000, 500, 800),
    "caltech256": Extent(224, 257, 15_420, 15_187, 60, 20),
    "imagenet": Extent(224, 1000, 1_281_167, 50_000, 732, 50),
}
PICTURE_COUNTS = {"dtd": 5640, "tiles": 884}


class DataSettings(Settings):
    name: DatasetName
    train_per_class: Count | None = None
    test_per_class: Count | None = None

    @property
    def extent(self) -> Extent:
        """That of the subset."""
        whole = EXTENTS[self.name]
        return whole._replace(
            train=whole.classes * (self.train_per_class or 0) or whole.train,
            test=whole.classes * (self.test_per_class or 0) or whole.test,
        )

    @property
    def streamed(self) -> bool:
        return self.name == "imagenet"
