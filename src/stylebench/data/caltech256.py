"""Caltech-256 (Griffin, Holub and Perona, 2007), with 60 training images a class."""

from collections import Counter
from pathlib import Path

import torch
from PIL import Image

from stylebench.core.streams import stream
from stylebench.data.archives import Archive
from stylebench.data.dataset import Dataset, Split, rank_in_class
from stylebench.data.decoding import BILINEAR, stacked
from stylebench.errors import StylebenchError
from stylebench.sources.data_dir import image_files

ARCHIVE = Archive(
    name="caltech256",
    url="https://data.caltech.edu/records/nyy15-4j048/files/256_ObjectCategories.tar",
    md5="67b4f42ca05d46448c6bb8ecd2220f6d",
)
IMAGES = 30_607
TRAIN_PER_CLASS = 60
# Training crops the larger to the smaller.
TRAIN_SIDE, TEST_SIDE = 256, 224


def read(data_dir: Path, train: Path | None = None) -> Dataset:
    """Returns the data, split by a seed or so that the images named in the folder `train` train."""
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

        is_train = _named_in(train, paths) if train else rank_in_class(labels) < TRAIN_PER_CLASS
        chosen, test = split(is_train, TRAIN_SIDE), split(~is_train, TEST_SIDE)
    return Dataset([name.partition(".")[2] for name in folders], chosen, {"test": test})


def _named_in(folder: Path, paths: list[Path]) -> torch.Tensor:
    """Returns whether each of `paths` has a namesake below `folder`."""
    names = {file.name for file in image_files(folder)}
    if unknown := names - {path.name for path in paths}:
        raise StylebenchError(
            f"folders.caltech256_train: {folder} holds {min(unknown)}, which is no image of "
            "Caltech-256. Its files should keep the archive's names, such as 056_0001.jpg."
        )
    counts = Counter(path.parent.name for path in paths if path.name in names)
    for name in sorted({path.parent.name for path in paths}):
        if counts[name] != TRAIN_PER_CLASS:
            raise StylebenchError(
                f"folders.caltech256_train: {folder} holds {counts[name]} images of {name}. It "
                f"should hold only the training images, {TRAIN_PER_CLASS} of each class."
            )
    return torch.tensor([path.name in names for path in paths])


def _squashed(image: Image.Image, side: int) -> Image.Image:
    return image.resize((side, side), BILINEAR)
