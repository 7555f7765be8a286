"""Shares one machine's GPUs among the jobs that run on it without Slurm."""

import ctypes
import os
import platform
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import product
from pathlib import Path

from filelock import FileLock, Timeout

from stylebench.store.fingerprints import digest
from stylebench.store.layout import STORE

# A small job takes one slot of a card, and any other job takes all of them.
SLOT_MIB, MAX_SLOTS = 7500, 8
SLURM_GPUS = ("SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "SLURM_GPUS_ON_NODE")
DRIVER, CONTROL_DEVICE = "libcuda.so.1", Path("/dev/nvidiactl")
COUNT_CARDS = f"""
import ctypes
driver, count = ctypes.CDLL("{DRIVER}"), ctypes.c_int()
print(0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value)
"""


def _query(field: str) -> list[str]:
    """Returns a field of nvidia-smi's for each card. Asking torch would take seconds."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    listed = subprocess.run(query, capture_output=True, text=True)
    return [] if listed.returncode else listed.stdout.split()


@cache
def _cards_of_the_driver() -> int:
    """Returns how many GPUs CUDA has, for a machine whose nvidia-smi is absent or fails.

    Another process asks, since one that has started CUDA can no longer choose its GPUs.
    """
    try:
        ctypes.CDLL(DRIVER)
    except OSError:
        return 0
    asked = subprocess.run([sys.executable, "-IS", "-c", COUNT_CARDS], capture_output=True)
    return int(asked.stdout or 0)


def visible_gpus() -> list[str]:
    """Returns the GPUs that jobs may use, as `CUDA_VISIBLE_DEVICES` names them."""
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return _query("uuid") or list(map(str, range(_cards_of_the_driver())))
    return [name.strip() for name in named.split(",") if name.strip() not in ("", "-1")]


def has_unreachable_gpus() -> bool:
    """Whether NVIDIA's kernel module is loaded, yet no GPU is found and the user hid none."""
    is_left_open = "CUDA_VISIBLE_DEVICES" not in os.environ
    return is_left_open and CONTROL_DEVICE.exists() and not visible_gpus()


def was_given_a_gpu() -> bool:
    """Whether Slurm or `claimed_gpus` gave this job one. `SLURM_JOB_GPUS` may be stripped."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        return False
    if any(map(os.environ.get, SLURM_GPUS)):
        return os.environ.get("SLURM_GPUS_ON_NODE") != "0"
    return "SLURM_JOB_ID" not in os.environ and bool(visible_gpus())


def slots_a_gpu() -> int:
    """Returns how many small jobs the smallest card takes: one if exclusive or a MIG slice."""
    is_sliced = "MIG-" in os.environ.get("CUDA_VISIBLE_DEVICES", "")
    if is_sliced or {"Exclusive_Process", "Prohibited"} & set(_query("compute_mode")):
        return 1
    least = min((int(mib) for mib in _query("memory.total") if mib.isdigit()), default=0)
    return max(1, min(MAX_SLOTS, least // SLOT_MIB))


@contextmanager
def claimed_gpus(
    count: int, shared: bool = False, among: Sequence[str] = ()
) -> Iterator[list[str]]:
    """Locks and yields up to `count` GPUs: a slot of each if `shared`, else whole ones.

    It waits for all or takes none, so none deadlock.
    """
    gpus = among or visible_gpus()
    slots = slots_a_gpu() if count and gpus else 1
    options = [[slot] for slot in range(slots)] if shared else [list(range(slots))]
    folder = STORE / "gpus" / platform.node()
    folder.mkdir(parents=True, exist_ok=True)

    def take(gpu: str, wanted: list[int], held: ExitStack) -> bool:
        with suppress(Timeout), ExitStack() as locks:
            for slot in wanted:
                locks.enter_context(FileLock(folder / f"{digest(gpu)}-{slot}", blocking=False))
            held.push(locks.pop_all())
            return True
        return False

    while True:
        with ExitStack() as held:
            taken: list[str] = []
            for wanted, gpu in product(options, gpus):  # every card's first slot before any second
                if len(taken) < count and gpu not in taken and take(gpu, wanted, held):
                    taken.append(gpu)
            if len(taken) == min(count, len(gpus)):
                yield taken
                return
        time.sleep(1)
