"""Shares one machine's GPUs among the jobs that run on it without Slurm."""

import os
import platform
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout

from stylebench.plan.fingerprints import digest
from stylebench.plan.layout import STORE


def visible_gpus() -> list[str]:
    """As `CUDA_VISIBLE_DEVICES` names them. Asking torch would take seconds."""
    if not shutil.which("nvidia-smi"):
        return []
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name.strip() for name in named.split(",") if name.strip() not in ("", "-1")]
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True)
    return [] if listed.returncode else listed.stdout.split()


@contextmanager
def claimed_gpus(count: int) -> Iterator[list[str]]:
    """Up to `count` that no other job holds. It waits for all or takes none, so none deadlock."""
    gpus = visible_gpus()
    folder = STORE / "gpus" / platform.node()
    folder.mkdir(parents=True, exist_ok=True)
    while True:
        with ExitStack() as locks:
            held: list[str] = []
            for gpu in gpus:
                with suppress(Timeout):
                    if len(held) < count:
                        locks.enter_context(FileLock(folder / digest(gpu), blocking=False))
                        held.append(gpu)
            if len(held) == min(count, len(gpus)):
                yield held
                return
        time.sleep(1)
