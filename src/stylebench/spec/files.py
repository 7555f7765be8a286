"""The layout of a user's `data_dir`."""

import re
from pathlib import Path

from stylebench.errors import StylebenchError

SHARD = re.compile(r"-\d+-of-(\d+)")


def parquet_shards(data_dir: Path, dataset: str) -> dict[str, list[Path]]:
    """The Hugging Face files of each split; empty when `data_dir` holds none."""
    found = sorted((data_dir / dataset).rglob("*.parquet")) or sorted(data_dir.glob("*.parquet"))
    shards = {
        split: [path for path in found if path.name.startswith(split)]
        for split in ("train", "test")
    }
    if not any(shards.values()):
        return {}
    for split, paths in shards.items():
        numbered = SHARD.search(paths[0].name) if paths else None
        expected = int(numbered[1]) if numbered else 1
        if len(paths) != expected:
            raise StylebenchError(
                f"{dataset} needs {expected} {split}*.parquet file(s) in {found[0].parent}, and "
                f"has {len(paths)}. Put one whole copy there; for a subset, set "
                f"data.{split}_per_class."
            )
    return shards
