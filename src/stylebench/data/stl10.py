"""STL-10's labelled images (Coates, Lee and Ng, 2011), from the official archive."""

from pathlib import Path

from torchvision.datasets import STL10

from stylebench.data.archives import Archive
from stylebench.data.dataset import Dataset, Split


def read(data_dir: Path) -> Dataset:
    archive = Archive("stl10", STL10.url, STL10.tgz_md5)
    with archive.opened(data_dir) as root:
        try:
            # torchvision checks each file's MD5, turns the columns into rows, and counts from 0.
            parts = STL10(root, "train"), STL10(root, "test")
            classes = parts[0].classes
        except (RuntimeError, AttributeError):  # the latter without class_names.txt
            raise archive.damaged(root) from None
    train, test = (Split.in_canonical_order(p.data.transpose(0, 2, 3, 1), p.labels) for p in parts)
    return Dataset(classes, train, {"test": test})
