"""The Describable Textures Dataset (Cimpoi et al., 2014), as out-of-data styles."""

from pathlib import Path

from stylebench.data.archives import Archive
from stylebench.data.dataset import Dataset
from stylebench.data.pictures import from_files
from stylebench.sources.data_dir import image_files

ARCHIVE = Archive(
    name="dtd",
    url="https://www.robots.ox.ac.uk/~vgg/data/dtd/download/dtd-r1.0.1.tar.gz",
    md5="fff73e5086ae6bdbea199a49dfb8a4c1",
)
IMAGES = 5640


def read(data_dir: Path) -> Dataset:
    with ARCHIVE.opened(data_dir) as root:
        paths = image_files(root / ARCHIVE.unpacked)
        if len(paths) != IMAGES:
            raise ARCHIVE.damaged(root)
        return from_files(paths)
