"""Runs one step of a plan, and records that it did."""

import time
from datetime import UTC, datetime
from importlib import import_module
from importlib.metadata import version

import torch

from stylebench.core.hardware import best_device, describe
from stylebench.errors import StylebenchError
from stylebench.jobs.job import Job
from stylebench.plan.fingerprints import code_digest
from stylebench.plan.record import Record
from stylebench.plan.steps import Plan, folder_of, result_of


def execute_step(plan: Plan, step_id: str) -> None:
    step = plan.steps[step_id]
    if code_digest(step.modules) != step.code:
        raise StylebenchError(
            "The code of this step changed while the workflow ran, so its result would be kept "
            "under the old code's name. Start snakemake again."
        )
    job = Job(
        settings=step.settings,
        inputs={name: result_of(source) for name, source in step.inputs.items()},
        output=result_of(step_id),
        device=best_device(),
        data_dir=plan.study.data_dir,
        encoder_weights=plan.study.style.encoder.weights,
    )
    folder_of(step_id).mkdir(parents=True, exist_ok=True)
    started, clock = datetime.now(UTC), time.perf_counter()
    findings = import_module(f"stylebench.jobs.{step.kind}").run(job)
    Record(
        step=step,
        findings=findings,
        started=started,
        seconds=time.perf_counter() - clock,
        hardware=describe(job.device),
        threads=torch.get_num_threads(),
        libraries={name: version(name) for name in ("torch", "numpy")},
    ).save()
