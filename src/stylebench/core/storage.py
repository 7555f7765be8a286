"""The format of every stored tensor: safetensors, with a kind, a version and JSON details."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from stylebench.errors import StylebenchError, is_out_of_memory
from stylebench.files import replacing

FORMAT_VERSION = 1


class Unreadable(StylebenchError):
    pass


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
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {}).get("stylebench", "{}"))
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
    except (OSError, SafetensorError, ValueError) as error:
        if is_out_of_memory(error):
            raise
        raise Unreadable(
            f"{path} can't be read ({error}). Delete its folder to have it made again."
        ) from None
    if "kind" not in header or kind not in (None, header["kind"]):
        raise StylebenchError(f"{path} is not a stylebench {kind or 'tensor'} file.")
    if header["version"] > FORMAT_VERSION:
        raise StylebenchError(f"{path} has format {header['version']}; update stylebench.")
    return Stored(tensors, header["details"])
