"""Caltech-256 (Griffin, Holub and Perona, 2007), with a seeded split of 60 images a class."""

from pathlib import Path

import torch
from PIL import Image

from stylebench.core.streams import stream
from stylebench.data.archives import Archive
from stylebench.data.dataset import Dataset, Split, rank_in_class
from stylebench.data.decoding import BILINEAR, stacked

ARCHIVE = Archive(
    name="caltech256",
    url="https://data.caltech.edu/records/nyy15-4j048/files/256_ObjectCategories.tar",
    md5="67b4f42ca05d46448c6bb8ecd2220f6d",
)
IMAGES = 30_607
TRAIN_PER_CLASS = 60
# Training crops the larger to the smaller.
TRAIN_SIDE, TEST_SIDE = 256, 224


def read(data_dir: Path) -> Dataset:
    with ARCHIVE.opened(data_dir) as root:
        # Such as 056.dog/056_0001.jpg. The archive also holds a stray file and a stray folder.
        found = sorted((root / ARCHIVE.unpacked).glob("[0-9]*/[0-9]*_[0-9]*.jpg"))
        if len(found) != IMAGES:
            raise ARCHIVE.damaged(root)
        folders = sorted({path.parent.name for path in found})
        paths = [found[row] for row in stream(0, "caltech256").permutation(len(found))]
        labels = torch.tensor([folders.index(path.parent.name) for path in paths])

        def split(chosen: torch.Tensor, side: int) -> Split:
            own = [path for path, is_chosen in zip(paths, chosen, strict=True) if is_chosen]
            return Split.from_arrays(stacked(own, side, _squashed), labels[chosen].numpy())

        is_train = rank_in_class(labels) < TRAIN_PER_CLASS
        train, test = split(is_train, TRAIN_SIDE), split(~is_train, TEST_SIDE)
    return Dataset([name.partition(".")[2] for name in folders], train, {"test": test})


def _squashed(image: Image.Image, side: int) -> Image.Image:
    return image.resize((side, side), BILINEAR)
