"""CIFAR-100, from Hugging Face Parquet or from the official archive."""

import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image
from torchvision.datasets import CIFAR100

from stylebench.data.archives import Archive
from stylebench.data.cifar10 import from_archive
from stylebench.data.dataset import Dataset, Split
from stylebench.errors import StylebenchError
from stylebench.sources.data_dir import parquet_shards

ARCHIVE = Archive("cifar100", CIFAR100.url, CIFAR100.tgz_md5)


def read(data_dir: Path) -> Dataset:
    shards = parquet_shards(data_dir, "cifar100")
    return _from_parquet(shards) if shards else from_archive(ARCHIVE, CIFAR100, data_dir)


def _from_parquet(shards: Mapping[str, Sequence[Path]]) -> Dataset:
    splits = {}
    names: dict[object, Path] = {}  # a file for each list of classes
    for name, paths in shards.items():
        images, labels, classes = zip(*map(_read_shard, paths), strict=True)
        names |= dict(zip(map(tuple, classes), paths, strict=True))
        splits[name] = Split.in_canonical_order(np.concatenate(images), np.concatenate(labels))
    if len(names) > 1:
        one, other, *_ = names.values()
        raise StylebenchError(f"{one} and {other} number the classes differently. Keep one copy.")
    return Dataset(classes[0], splits.pop("train"), splits)


def _read_shard(path: Path) -> tuple[np.ndarray, np.ndarray, list[str]]:
    try:
        table = pq.read_table(path)
        features = json.loads((table.schema.metadata or {})[b"huggingface"])["info"]["features"]
        files = [io.BytesIO(cell["bytes"]) for cell in table["img"].to_pylist()]
        images = np.stack([np.asarray(Image.open(file).convert("RGB")) for file in files])
        return images, table["fine_label"].to_numpy(), features["fine_label"]["names"]
    except MemoryError:  # Arrow's is one of its exceptions too
        raise
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise StylebenchError(
            f"{path} is not CIFAR-100 as Hugging Face stores it, with the columns `img` and "
            f"`fine_label` and their description ({error!r}). Put a whole copy of the file there."
        ) from None
