"""Runs one step of a plan, and records that it did."""

import logging
import math
import shutil
import signal
import subprocess
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from importlib.metadata import version

import torch

from stylebench.core import fast_path
from stylebench.core.checkpoints import Checkpoints
from stylebench.core.distributed import Distributed
from stylebench.core.hardware import best_device, describe
from stylebench.errors import DIVERGED, OutOfMemory, StylebenchError, is_out_of_memory
from stylebench.plan.downloads import weights_at_hand
from stylebench.plan.plan import Plan
from stylebench.plan.titles import all_trials
from stylebench.runner.device import (
    fast_path_for,
    memory_message,
    refuse_an_unusable_gpu,
)
from stylebench.runner.own_code import check_own_code
from stylebench.steps.job import Job, Stats
from stylebench.store.code import SOURCE_ROOT, Code
from stylebench.store.kinds import traits_of
from stylebench.store.layout import BEGUN, folder_of, result_of
from stylebench.store.record import CHECKSUMMED, Record, checksum_of, stamp_of
from stylebench.store.step import Step

LIBRARIES = ("torch", "torchvision", "numpy")

log = logging.getLogger(__name__)


def execute_step(
    plan: Plan, step: Step, threads: int = 1, deadline: float = math.inf, memory_share: float = 1
) -> None:
    if (code := Code(step.modules)).digest != step.code:
        raise StylebenchError(
            "The code of this step changed while the workflow ran, so its result would be kept "
            "under the old code's name. Start snakemake again."
        )
    refuse_an_unusable_gpu()
    # The order of floating-point sums follows this, so it is not left to the free cores.
    torch.set_num_threads(threads)
    group, work = Distributed.join(), import_module(f"stylebench.steps.{step.kind}").run
    checkpoints = Checkpoints(
        folder_of(step.id), 60 * plan.study.checkpoint_minutes, deadline, group
    )
    if is_resumable := traits_of(step.kind).is_resumable:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(checkpoints, "stop_asked", True))
    earlier = Record.latest(step.id) if is_resumable else None
    # A finished one whose files were damaged. Its evaluations stand if it makes the same again.
    lost = earlier if earlier and earlier.files else None
    settings = plan.settings_of(step)
    record = Record(
        step=step.model_copy(update={"settings": settings}) if step.is_tuned else step,
        started=earlier.started if earlier and not lost else datetime.now(UTC),
        hardware=describe(best_device()),
        threads=threads,
        processes=group.size,
        libraries={name: version(name) for name in LIBRARIES},
        commit=_commit(),
        versions=code.versions,
        modules=code.unreleased,
        input_checksums={r: checksum_of(step.inputs[r]) for r in CHECKSUMMED if r in step.inputs},
    )
    if group.is_main:
        record.save(BEGUN)
    inputs = {name: result_of(source) for name, source in step.inputs.items()}
    files = weights_at_hand(step, plan.study.data_dir) | step.source_paths
    job = Job(settings, inputs, result_of(step.id), best_device(), files, checkpoints)
    of_run: Stats = {"run": stamp_of(step.inputs["train"])} if "train" in step.inputs else {}
    of_run |= {"chosen": plan.chosen_for(step)} if step.is_tuned else {}
    check_own_code(step.modules, load=True)
    try:
        with fast_path.using(fast_path_for(step.request, memory_share)) as path:
            record.stats, record.fast_path = work(job) | of_run, path.notes
            record.seconds, record.compile_seconds = checkpoints.seconds, sum(path.compile_seconds)
    except Exception as error:
        if is_out_of_memory(error):
            log.debug("%s", error)
            raise OutOfMemory(memory_message(step.kind)) from None
        is_a_trial = any(step.id == trial.train for trial in all_trials(plan))
        if not (is_a_trial and str(error).startswith(DIVERGED)):
            raise
        log.warning("its loss is not finite, so it won't be chosen")
        record.stats, record.seconds = {"diverged": 1}, checkpoints.seconds
    check_own_code(step.modules)  # for imports within functions
    if group.is_main:
        record.note_files()
        if lost and lost.checksums == record.checksums:
            record.started = lost.started
        record.save()
        record.save(BEGUN)  # from which a damaged record is rebuilt
        checkpoints.discard()
    group.leave()


@cache
def _commit() -> str:
    if SOURCE_ROOT.name != "src":  # git would describe whichever repository holds the environment
        return f"stylebench {version('stylebench')}"
    if not shutil.which("git"):
        return "unknown"
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    described = subprocess.run(command, cwd=SOURCE_ROOT, capture_output=True, text=True)
    return described.stdout.strip() or "unknown"
