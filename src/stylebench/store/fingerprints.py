"""Digests of settings and of files."""

import hashlib
import json
from pathlib import Path
from typing import Any

from stylebench.sources.tars import File


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def file_digest(path: File) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_stamp(path: Path) -> tuple[int, int, int]:
    """Returns the file's size and times, which change whenever it does."""
    status = path.lstat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
