"""The layout of a user's `data_dir`."""

import re
from pathlib import Path

from stylebench.errors import StylebenchError

# Hugging Face's names, such as `train-00003-of-00005.parquet`; older ones add a hash.
SHARD = re.compile(r"(?P<split>[A-Za-z]\w*)-\d+-of-(?P<count>\d+)[\w-]*\.parquet")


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
