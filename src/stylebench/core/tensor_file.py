"""Opens a stored tensor file, for torch or for NumPy. `storage` writes them."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from safetensors import SafetensorError, safe_open

from stylebench.errors import StylebenchError, is_out_of_memory

FORMAT_VERSION = 1


class Unreadable(StylebenchError):
    pass


def read(
    path: Path,
    framework: Literal["pt", "numpy"],
    kind: str | None = None,
    is_wanted: Callable[[str], bool] = lambda name: True,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the wanted tensors by their names, and the file's details."""
    try:
        with safe_open(path, framework) as file:
            header = json.loads((file.metadata() or {}).get("stylebench", "{}"))
            tensors = {
                name: file.get_tensor(name) for name in filter(is_wanted, file.offset_keys())
            }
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
    return tensors, header["details"]
