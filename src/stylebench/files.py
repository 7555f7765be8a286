"""Writes files so that a reader, or a crash, never meets half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from stylebench.errors import StylebenchError

PARTIAL = ".partial"
CHECKPOINTS = "checkpoint-*.safetensors"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write to the path that this gives; it becomes `path` once it is whole and on the disk."""
    partial = path.with_name(f"{path.name}.{uuid4().hex[:8]}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        mode = partial.stat().st_mode  # as the umask, or the folder's default ACL, has it
        yield partial
        if partial.stat().st_mode != mode:  # safetensors puts a private file in its place
            partial.chmod(mode)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise StylebenchError(
            f"{path} could not be written ({error}). If the disk or your quota is full, free some "
            "space and start again: what was saved before is intact."
        ) from None
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
