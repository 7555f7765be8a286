"""The format of every stored tensor: safetensors, with a kind, a version and JSON details."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor

from stylebench.core.tensor_file import FORMAT_VERSION, read
from stylebench.errors import StylebenchError
from stylebench.files import replacing


class Stored(NamedTuple):
    tensors: dict[str, Tensor]
    details: dict[str, Any]


def save(path: Path, kind: str, tensors: Mapping[str, Tensor], **details: Any) -> None:
    for name, tensor in tensors.items():
        if tensor.is_floating_point() and not tensor.isfinite().all():
            raise StylebenchError(f"The {kind} result `{name}` is not finite, so it is not kept.")
    header = {"kind": kind, "version": FORMAT_VERSION, "details": details}
    on_host = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as partial:
        try:
            save_file(on_host, partial, metadata={"stylebench": json.dumps(header)})
        except SafetensorError as error:
            raise OSError(error) from None


def within(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Returns the tensors whose keys are `<prefix>/<name>`, keyed by `<name>`."""
    start = f"{prefix}/"
    return {key.removeprefix(start): t for key, t in tensors.items() if key.startswith(start)}


def joined(parts: Mapping[str, Mapping[str, Tensor]]) -> dict[str, Tensor]:
    return {f"{part}/{key}": t for part, tensors in parts.items() for key, t in tensors.items()}


def load(path: Path, kind: str | None = None) -> Stored:
    return Stored(*read(path, "pt", kind))
