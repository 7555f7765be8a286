"""STL-10's labelled images (Coates, Lee and Ng, 2011), from the official files."""

from pathlib import Path

import numpy as np
from torchvision.datasets import STL10
from torchvision.datasets.utils import check_integrity

from stylebench.data.archives import Archive
from stylebench.data.dataset import Dataset, Split

ARCHIVE = Archive("stl10", STL10.url, STL10.tgz_md5)
CLASSES = ["airplane", "bird", "car", "cat", "deer", "dog", "horse", "monkey", "ship", "truck"]
SIDE = 96


def read(data_dir: Path) -> Dataset:
    """torchvision's reader would also demand the 2.7 GB of unlabelled images."""
    checksums = dict(STL10.train_list + STL10.test_list)
    with ARCHIVE.opened(data_dir) as root:

        def content(name: str) -> np.ndarray:
            if not check_integrity(path := root / ARCHIVE.unpacked / name, checksums[name]):
                raise ARCHIVE.damaged(root)
            return np.fromfile(path, np.uint8)

        def split(name: str) -> Split:
            # Each colour is stored column by column, and the labels count from 1.
            images = content(f"{name}_X.bin").reshape(-1, 3, SIDE, SIDE).transpose(0, 3, 2, 1)
            return Split.in_canonical_order(images, content(f"{name}_y.bin") - 1)

        return Dataset(CLASSES, split("train"), {"test": split("test")})
