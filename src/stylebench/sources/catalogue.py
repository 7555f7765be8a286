"""The public image sets. Each is read by the module of its name in `stylebench.data`."""

from typing import NamedTuple


class Extent(NamedTuple):
    side: int  # of the images that a classifier sees
    classes: int
    train: int
    test: int = 0
    # In the smallest class.
    train_per_class: int = 0
    test_per_class: int = 0


class ImageSet(NamedTuple):
    extent: Extent
    archive: tuple[str, str] | None = None  # the official file, and a folder that it holds
    test_splits: tuple[str, ...] = ("test",)
    archive_bytes: int = 0


IMAGE_SETS = {
    "digits": ImageSet(Extent(32, 10, 1200, 597, 120, 54), test_splits=("test", "conflict")),
    "cifar10": ImageSet(
        Extent(32, 10, 50_000, 10_000, 5000, 1000),
        ("cifar-10-python.tar.gz", "cifar-10-batches-py"),
        archive_bytes=170_498_071,
    ),
    "cifar100": ImageSet(
        Extent(32, 100, 50_000, 10_000, 500, 100),
        ("cifar-100-python.tar.gz", "cifar-100-python"),
        archive_bytes=169_001_437,
    ),
    "stl10": ImageSet(
        Extent(96, 10, 5000, 8000, 500, 800),
        ("stl10_binary.tar.gz", "stl10_binary"),
        archive_bytes=2_640_397_119,
    ),
    "caltech256": ImageSet(
        Extent(224, 257, 15_420, 15_187, 60, 20),
        ("256_ObjectCategories.tar", "256_ObjectCategories"),
        archive_bytes=1_183_006_720,
    ),
    "imagenet": ImageSet(Extent(224, 1000, 1_281_167, 50_000, 732, 50)),
    # Without test images, a set only lends its styles or trains the decoder.
    "dtd": ImageSet(
        Extent(256, 1, 5640),
        ("dtd-r1.0.1.tar.gz", "dtd/images"),
        archive_bytes=625_239_812,
    ),
    "tiles": ImageSet(Extent(32, 1, 884)),
}
EXTENTS = {name: known.extent for name, known in IMAGE_SETS.items() if known.extent.test}
ARCHIVES = {name: known.archive for name, known in IMAGE_SETS.items() if known.archive}
