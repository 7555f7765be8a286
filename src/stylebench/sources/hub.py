"""Downloads pretrained weights from the Hugging Face hub."""

from pathlib import Path

import huggingface_hub  # which loads its parts only when they are used

from stylebench.errors import StylebenchError

WEIGHTS = "model.safetensors"


class NotDownloaded(StylebenchError):
    pass


def downloaded_weights(repository: str, owner: str, setting: str) -> Path:
    """Returns the repository's weights in the hub's cache. `setting` can name a file instead."""
    try:
        return Path(huggingface_hub.hf_hub_download(repository, WEIGHTS))
    except Exception as error:  # the errors of the hub and of its HTTP client share no base
        raise NotDownloaded(
            f"The {owner} weights could not be downloaded ({type(error).__name__}). Save "
            f"https://huggingface.co/{repository}/resolve/main/{WEIGHTS} on this machine, "
            f"and set {setting} to that file."
        ) from None
