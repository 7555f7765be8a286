"""A folder of unlabelled images, such as paintings, as a data set of one class."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stylebench.core.streams import stream
from stylebench.data.dataset import Dataset, Split
from stylebench.data.decoding import centre_square, stacked
from stylebench.sources.data_dir import image_files

SIDE = 256
# 3.9 GB. Of a larger folder, a seeded sample is read.
MAX_PICTURES = 20_000


def read(folder: Path) -> Dataset:
    return from_files(image_files(folder))


def from_files(paths: Sequence[Path]) -> Dataset:
    rows = stream(0, "pictures").permutation(len(paths))[:MAX_PICTURES]
    return unlabelled(stacked([paths[row] for row in rows], SIDE, centre_square))


def unlabelled(images: np.ndarray) -> Dataset:
    return Dataset(["picture"], Split.in_canonical_order(images, np.zeros(len(images))), {})
