"""CIFAR-100, from Hugging Face Parquet or from the official archive."""

import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike
from PIL import Image
from torchvision.datasets import CIFAR100
from torchvision.datasets.utils import check_integrity, download_url, extract_archive

from stylebench.data.dataset import Dataset, Split
from stylebench.errors import StylebenchError
from stylebench.spec.files import parquet_shards


def read(data_dir: Path) -> Dataset:
    shards = parquet_shards(data_dir, "cifar100")
    return _from_parquet(shards) if shards else _from_archive(data_dir)


def _from_parquet(shards: Mapping[str, Sequence[Path]]) -> Dataset:
    splits = {}
    for name, paths in shards.items():
        images, labels, classes = zip(*map(_read_shard, paths), strict=True)
        splits[name] = _in_canonical_order(np.concatenate(images), np.concatenate(labels))
    return Dataset(classes[0], splits.pop("train"), splits)


def _from_archive(data_dir: Path) -> Dataset:
    """Unpacked or not, in `data_dir` or its `cifar100` folder; failing that, downloaded."""
    folders = (data_dir, data_dir / "cifar100")
    for folder in folders:
        if (folder / CIFAR100.base_folder).is_dir():
            return _read_unpacked(folder)
    archives = [folder / CIFAR100.filename for folder in folders]
    archive = next((path for path in archives if path.is_file()), None) or _download(data_dir)
    if not check_integrity(archive, CIFAR100.tgz_md5):
        raise StylebenchError(
            f"{archive} is damaged or is not the official archive: its MD5 should be "
            f"{CIFAR100.tgz_md5}. Replace it with {CIFAR100.url}, or delete it to have it fetched."
        )
    # Not beside the archive: a shared data folder is often read-only.
    with TemporaryDirectory() as scratch:
        return _read_unpacked(Path(extract_archive(archive, scratch)))


def _read_shard(path: Path) -> tuple[np.ndarray, np.ndarray, list[str]]:
    try:
        table = pq.read_table(path)
        features = json.loads((table.schema.metadata or {})[b"huggingface"])["info"]["features"]
        files = [io.BytesIO(cell["bytes"]) for cell in table["img"].to_pylist()]
        images = np.stack([np.asarray(Image.open(file).convert("RGB")) for file in files])
        return images, table["fine_label"].to_numpy(), features["fine_label"]["names"]
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise StylebenchError(
            f"{path} is not CIFAR-100 as Hugging Face stores it, with the columns `img` and "
            f"`fine_label` and their description ({error!r}). Put a whole copy of the file there."
        ) from None


def _read_unpacked(root: Path) -> Dataset:
    try:
        # torchvision checks each file's MD5 before it unpickles it.
        train, test = CIFAR100(root, train=True), CIFAR100(root, train=False)
    except RuntimeError:
        raise StylebenchError(
            f"{root / CIFAR100.base_folder} is incomplete or damaged. Unpack {CIFAR100.url} there "
            "again, or delete the folder."
        ) from None
    splits = [_in_canonical_order(part.data, part.targets) for part in (train, test)]
    return Dataset(train.classes, splits[0], {"test": splits[1]})


def _download(data_dir: Path) -> Path:
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        # The archive gets its name only once it is whole and checked.
        with TemporaryDirectory(dir=data_dir) as scratch:
            download_url(CIFAR100.url, scratch, CIFAR100.filename, CIFAR100.tgz_md5)
            return Path(scratch, CIFAR100.filename).rename(data_dir / CIFAR100.filename)
    except (OSError, HTTPException, RuntimeError) as error:
        raise StylebenchError(
            f"CIFAR-100 is not in {data_dir}, and its download failed ({error}). Put "
            f"{CIFAR100.url} in that folder, or Hugging Face's train*.parquet and test*.parquet "
            f"in {data_dir / 'cifar100'}, or name another folder with `--config data_dir=FOLDER`."
        ) from None


def _in_canonical_order(images: np.ndarray, labels: ArrayLike) -> Split:
    """Shuffle by content, so that every source gives the same rows and the same subsets."""
    labels = np.asarray(labels)
    keys = np.array([hashlib.sha256(image.tobytes()).hexdigest() for image in images])
    order = np.lexsort((labels, keys))
    return Split.from_arrays(images[order], labels[order])
