"""CIFAR-10 (Krizhevsky, 2009), from the official archive."""

from pathlib import Path

from torchvision.datasets import CIFAR10

from stylebench.data.archives import Archive
from stylebench.data.dataset import Dataset, Split

ARCHIVE = Archive("cifar10", CIFAR10.url, CIFAR10.tgz_md5)


def read(data_dir: Path) -> Dataset:
    return from_archive(ARCHIVE, CIFAR10, data_dir)


def from_archive(archive: Archive, reader: type[CIFAR10], data_dir: Path) -> Dataset:
    with archive.opened(data_dir) as root:
        try:
            # torchvision checks each file's MD5 before it unpickles it.
            parts = reader(root, train=True), reader(root, train=False)
        except RuntimeError:
            raise archive.damaged(root) from None
    train, test = (Split.in_canonical_order(part.data, part.targets) for part in parts)
    return Dataset(parts[0].classes, train, {"test": test})
