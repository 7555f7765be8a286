"""Finds the user's input files, so that their content can name the steps that read them."""

import re
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.plan.fingerprints import digest, file_digest
from stylebench.spec.style import EncoderSettings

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


def data_fingerprint(data_dir: Path, dataset: str) -> str:
    if dataset == "digits":
        return "built in"
    if shards := parquet_shards(data_dir, dataset):
        return digest({split: list(map(file_digest, paths)) for split, paths in shards.items()})
    # Its checksum is fixed, so it has the same name before and after its download.
    return "official archive"


def weights_fingerprint(encoder: EncoderSettings) -> str:
    if encoder.weights is None:
        return "hub"
    if not encoder.weights.is_file():
        raise StylebenchError(
            f"style.encoder.weights: there is no file {encoder.weights}. Put ImageNet weights for "
            f"{encoder.architecture} there (timm's model.safetensors or torchvision's .pth), or "
            "remove the setting to download them from the Hugging Face hub."
        )
    return file_digest(encoder.weights)
