"""The layout of a user's `data_dir`, and of the files that a study hands on."""

import os
import re
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.sources.catalogue import ARCHIVES, IMAGE_SETS

IMAGE_SUFFIXES = (".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")

LITTER = (
    *(".", "__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found"),
    *("@eaDir", "#recycle", "#snapshot"),  # of network drives
)

PIXELS = "images.pixels"  # streamed images, in their step's folder
# Hugging Face's names, such as `train-00003-of-00005.parquet`; older ones add a hash.
SHARD = re.compile(r"(?P<split>[A-Za-z]\w*)-\d+-of-(?P<count>\d+)[\w-]*\.parquet")


def find_archive(data_dir: Path, name: str) -> Path | None:
    """The folder in which it is unpacked, or else its file; in `data_dir` or its subfolder."""
    (filename, unpacked), folders = ARCHIVES[name], (data_dir / name, data_dir)
    found = [folder for folder in folders if (folder / unpacked).is_dir()]
    found += [folder / filename for folder in folders if (folder / filename).is_file()]
    return found[0] if found else None


def parquet_shards(data_dir: Path, dataset: str) -> dict[str, list[Path]]:
    """The files of `train`, `test` and any further test splits; empty when there are none."""
    found = sorted((data_dir / dataset).rglob("*.parquet")) or sorted(data_dir.glob("*.parquet"))
    shards: dict[str, list[Path]] = {"train": [], "test": []}
    counts = {}
    for path in found:
        if match := SHARD.fullmatch(path.name):
            shards.setdefault(match["split"], []).append(path)
            counts[match["split"]] = int(match["count"])
        elif path.stem in ("train", "test"):
            shards[path.stem].append(path)
    if not shards["train"] and not shards["test"]:
        return {}
    for split, paths in shards.items():
        if len(paths) != (count := counts.get(split, 1)):
            raise StylebenchError(
                f"{dataset} needs {count} {split}*.parquet file(s) in {found[0].parent}, and has "
                f"{len(paths)}. Put one whole copy there; for a subset, set data.train_per_class "
                "or data.test_per_class."
            )
    return shards


def test_splits(data_dir: Path, dataset: str) -> list[str]:
    shards = parquet_shards(data_dir, dataset) if dataset == "cifar100" else {}
    return [split for split in shards if split != "train"] or list(IMAGE_SETS[dataset].test_splits)


def image_files(folder: Path) -> list[Path]:
    """Those below `folder`, in order, without hidden files such as macOS's `._x.jpg`."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if is_visible(name)]
        found += [Path(parent, name) for name in names if is_image(name)]
    return sorted(found)


def is_visible(name: str) -> bool:
    return not (name.startswith(LITTER) or name.endswith("~"))


def is_image(name: str) -> bool:
    return is_visible(name) and name.lower().endswith(IMAGE_SUFFIXES)


def style_file(results: Path, kind: str) -> Path:
    """A study's `stylizer`, `bank` or `distances`, as it leaves them for use elsewhere."""
    return results / "style" / f"{kind}.safetensors"
