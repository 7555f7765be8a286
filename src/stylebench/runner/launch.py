"""Makes this job its steps' one owner, and gives them their GPUs, their processes and their time.

Nothing here loads torch before the GPUs are chosen.
"""

import gc
import logging
import math
import os
import platform
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from importlib import import_module
from threading import Thread
from typing import NamedTuple

from filelock import FileLock, Timeout

from stylebench.errors import OutOfMemory, StylebenchError
from stylebench.files import CHECKPOINTS, PARTIAL
from stylebench.plan.plan import Plan
from stylebench.plan.titles import title_of
from stylebench.runner import slurm
from stylebench.runner.evaluation_jobs import evaluations_by_run
from stylebench.runner.gpus import claimed_gpus, has_unreachable_gpus, slots_a_gpu
from stylebench.runner.locks import refuse_a_store_without_locks
from stylebench.runner.logs import log_failure, logging_to
from stylebench.runner.markers import mark
from stylebench.store.failures import ATTEMPT, failure_in
from stylebench.store.layout import LOCK, LOG, folder_of
from stylebench.store.record import is_finished
from stylebench.store.step import Request, Step

# A job stops this long before its time limit, or after three quarters of a short one.
SECONDS_TO_SAVE = 300
# Slurm ends a job that it has requeued; until then, an exit would look like a failure.
SECONDS_TO_BE_ENDED = 60
# Of a slot's memory. CUDA itself takes the rest.
TENSORS_SHARE = 0.85

log = logging.getLogger(__name__)


class JobResources(NamedTuple):
    threads: int
    slurm: bool


def launch(plan: Plan, steps: Sequence[Step], resources: JobResources) -> bool:
    """Makes them in turn, in this process, and says whether all are finished.

    One that fails stops no other. Every lock is taken before a GPU, so no two jobs deadlock.
    """
    refuse_a_store_without_locks()  # a compute node may mount it differently
    with ExitStack() as held:
        for step in sorted(steps, key=lambda step: step.id):
            with _log_of(plan, step):
                held.enter_context(_lock_of(step))
                if is_finished(step):
                    log.info("already finished; to redo a step, delete its folder")
        if due := [step for step in steps if not is_finished(step)]:
            with _log_of(plan, due[0]):
                devices = held.enter_context(Devices(Request.of_all(due), resources))
            for step in due:
                with _log_of(plan, step):
                    try:
                        _attempt(plan, step, devices)
                    except Exception as error:
                        log_failure(error)
        finished = [step.id for step in steps if is_finished(step)]
    # An evaluation's own rule marks it, and Snakemake would warn if the marker were there before.
    evaluations = {step.id for of_run in evaluations_by_run(plan).values() for step in of_run}
    for step_id in set(finished) - evaluations:
        mark(step_id)
    if evaluations & set(finished):  # now, since the rest of the study may be days away
        import_module("stylebench.report.run_files").export_finished(plan, finished)
    return len(finished) == len(steps)


def _log_of(plan: Plan, step: Step) -> AbstractContextManager[None]:
    return logging_to(folder_of(step.id) / LOG, title_of(plan, step))


def _lock_of(step: Step) -> AbstractContextManager[object]:
    lock = FileLock(folder_of(step.id) / LOCK)
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        log.info("another job is making this step; waiting for its result")
        return lock.acquire()


class Devices(ExitStack):
    """A job's GPUs, processes and threads. Under Slurm the GPUs are already its own."""

    def __init__(self, request: Request, resources: JobResources) -> None:
        super().__init__()
        self.slurm, self.memory_share = resources.slurm, 1.0
        self.gpus: list[str] = []
        if not self.slurm:
            if request.gpus and has_unreachable_gpus():
                log.warning("it runs on the CPU: NVIDIA's driver is loaded, but CUDA finds no GPU")
            self.gpus = self.enter_context(claimed_gpus(request.gpus, request.shares_gpu))
            os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(self.gpus)
        if self.gpus and request.shares_gpu and (slots := slots_a_gpu()) > 1:
            self.memory_share = TENSORS_SHARE / slots
        # Without a GPU, a distributed training runs on CPU processes.
        self.processes = len(self.gpus) or max(request.gpus, 1)
        cpus = int(os.environ["SLURM_CPUS_PER_TASK"]) if self.slurm else resources.threads
        self.threads = max(1, cpus // self.processes)

    def stop_sharing(self) -> None:
        """It must be the same card: a process that has met CUDA can't change to another."""
        self.close()
        self.enter_context(claimed_gpus(1, among=self.gpus))
        self.memory_share = 1.0


def _attempt(plan: Plan, step: Step, devices: Devices) -> None:
    folder = folder_of(step.id)
    for leftover in folder.glob(f"*{PARTIAL}"):
        leftover.unlink()
    log.debug("%s%s on %s: %s", ATTEMPT, time.ctime(), platform.node(), title_of(plan, step))
    left = slurm.seconds_left() if devices.slurm else math.inf
    deadline = time.time() + left - min(SECONDS_TO_SAVE, left / 4)
    before = set(folder.glob(CHECKPOINTS))
    try:
        _run(plan, step, devices, deadline)
    except StylebenchError:
        # Without progress it fails instead, and Snakemake's few retries are all that follow.
        if time.time() < deadline or set(folder.glob(CHECKPOINTS)) <= before:
            raise
        log.info("out of time; it goes back to the queue, to resume from its checkpoint")
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        slurm.requeue()
        time.sleep(SECONDS_TO_BE_ENDED)
        raise


def _run(plan: Plan, step: Step, devices: Devices, deadline: float) -> None:
    if devices.processes > 1:
        member = [plan.snapshot, step.id, f"--threads={devices.threads}"]
        _torchrun(devices.processes, [*map(str, member), f"--worker-until={deadline}"])
        if not is_finished(step):
            raise StylebenchError(
                failure_in(folder_of(step.id) / LOG) or "A training process was ended."
            )
        return
    execute = import_module("stylebench.runner.execute").execute_step
    if devices.memory_share < 1:
        with suppress(OutOfMemory):
            execute(plan, step, devices.threads, deadline, devices.memory_share)
            return
        log.info("its share of the GPU is too small; waiting to have all of it")
        gc.collect()
        import_module("torch").cuda.empty_cache()
        devices.stop_sharing()
    execute(plan, step, devices.threads, deadline)


def _torchrun(processes: int, arguments: list[str]) -> None:
    options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}"]
    command = [sys.executable, "-m", "torch.distributed.run", *options, "-m", "stylebench.runner"]
    with subprocess.Popen([*command, *arguments], stdin=subprocess.PIPE) as agent:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: agent.terminate())
        agent.wait()


def join_process_group(plan: Plan, step: Step, threads: int, deadline: float) -> None:
    """As one of torchrun's processes. They have sessions of their own, and would outlive a kill."""

    def end_with_the_owner() -> None:
        os.read(0, 1)  # the owner holds the pipe's other end
        os._exit(1)

    Thread(target=end_with_the_owner, daemon=True).start()
    import_module("stylebench.runner.execute").execute_step(plan, step, threads, deadline)
