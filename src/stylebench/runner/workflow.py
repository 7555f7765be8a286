"""Snakemake's lock is a file that outlives a kill. Ours ends with its process, and so tells."""

import fcntl
import shutil
from contextlib import suppress
from pathlib import Path
from typing import IO

SNAKEMAKE = Path(".snakemake")


def hold_workflow_lock() -> IO[str]:
    """Keep the result open. If no other workflow lives in this folder, its locks are cleared."""
    SNAKEMAKE.mkdir(exist_ok=True)
    file = (SNAKEMAKE / "stylebench.lock").open("a+")
    with suppress(OSError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(SNAKEMAKE / "locks", ignore_errors=True)
    with suppress(OSError):  # without locks in the file system, Snakemake's own are all there is
        fcntl.flock(file, fcntl.LOCK_SH)
    return file
