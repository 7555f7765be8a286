"""Makes this job a step's one owner, and gives the step its GPUs, its processes and its time.

Nothing here loads torch before the GPUs are chosen.
"""

import logging
import math
import os
import platform
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from importlib import import_module
from threading import Thread
from typing import NamedTuple

from filelock import FileLock, Timeout

from stylebench.errors import StylebenchError
from stylebench.files import CHECKPOINTS, PARTIAL
from stylebench.plan import slurm
from stylebench.plan.failures import ATTEMPT, failure_in
from stylebench.plan.gpus import claimed_gpus
from stylebench.plan.layout import LOCK, LOG, folder_of
from stylebench.plan.record import is_finished
from stylebench.plan.steps import Plan, Step

# A job stops this long before its time limit, or after three quarters of a short one.
SECONDS_TO_SAVE = 300
# Slurm ends a job that it has requeued; until then, an exit would look like a failure.
SECONDS_TO_BE_ENDED = 60

log = logging.getLogger(__name__)


class Allowance(NamedTuple):
    threads: int
    slurm: bool


def own_step(plan: Plan, step: Step, allowance: Allowance) -> None:
    folder = folder_of(step.id)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("another job is making this step; waiting for its result")
        lock.acquire()
    try:
        if is_finished(step):
            log.info("already finished; to redo a step, delete its folder")
            return
        for leftover in folder.glob(f"*{PARTIAL}"):
            leftover.unlink()
        log.debug("%s%s on %s", ATTEMPT, time.ctime(), platform.node())
        _run_one_slice(plan, step, allowance)
    finally:
        lock.release()


def _run_one_slice(plan: Plan, step: Step, allowance: Allowance) -> None:
    left = slurm.seconds_left() if allowance.slurm else math.inf
    deadline = time.time() + left - min(SECONDS_TO_SAVE, left / 4)
    before = set(folder_of(step.id).glob(CHECKPOINTS))
    try:
        _run(plan, step, allowance, deadline)
    except StylebenchError:
        # Without progress it fails instead, and Snakemake's few retries are all that follow.
        if time.time() < deadline or set(folder_of(step.id).glob(CHECKPOINTS)) <= before:
            raise
        log.info("out of time; it goes back to the queue, to resume from its checkpoint")
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        slurm.requeue()
        time.sleep(SECONDS_TO_BE_ENDED)
        raise


def _run(plan: Plan, step: Step, allowance: Allowance, deadline: float) -> None:
    wanted = step.request.gpus if step.request else 0
    with nullcontext(None) if allowance.slurm else claimed_gpus(wanted) as gpus:
        if gpus is not None:
            os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
        # With no GPU at all, a team is one of CPU processes.
        processes = len(gpus or ()) or max(wanted, 1)
        cpus = int(os.environ["SLURM_CPUS_PER_TASK"]) if allowance.slurm else allowance.threads
        threads = max(1, cpus // processes)
        if processes == 1:
            import_module("stylebench.jobs.execute").execute_step(plan, step, threads, deadline)
            return
        member = [plan.snapshot, step.id, f"--threads={threads}"]
        _torchrun(processes, [*map(str, member), f"--member-until={deadline}"])
    if not is_finished(step):
        raise StylebenchError(
            failure_in(folder_of(step.id) / LOG) or "A process of the team was ended."
        )


def _torchrun(processes: int, arguments: list[str]) -> None:
    options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}"]
    command = [sys.executable, "-m", "torch.distributed.run", *options, "-m", "stylebench.jobs"]
    with subprocess.Popen([*command, *arguments], stdin=subprocess.PIPE) as agent:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: agent.terminate())
        agent.wait()


def join_team(plan: Plan, step: Step, threads: int, deadline: float) -> None:
    """As one of torchrun's processes. They have sessions of their own, and would outlive a kill."""

    def end_with_the_owner() -> None:
        os.read(0, 1)  # the owner holds the pipe's other end
        os._exit(1)

    Thread(target=end_with_the_owner, daemon=True).start()
    import_module("stylebench.jobs.execute").execute_step(plan, step, threads, deadline)
