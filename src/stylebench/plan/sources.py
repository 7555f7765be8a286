"""The content of the user's input files names the steps that read them."""

from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.plan.fingerprints import digest, file_digest
from stylebench.spec.files import parquet_shards
from stylebench.spec.style import EncoderSettings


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
