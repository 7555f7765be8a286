"""Makes one run's steps without Snakemake, and prints its metrics."""

import os
import subprocess
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from stylebench.errors import StylebenchError
from stylebench.plan.plan import Plan, Run
from stylebench.plan.titles import title_of
from stylebench.runner.command import job_command
from stylebench.store.failures import UNEXPLAINED, died_of, failure_in
from stylebench.store.layout import LOG, folder_of
from stylebench.store.record import is_finished
from stylebench.store.step import Request, Step


def make_and_print(plan: Plan, run: Run, evaluations: Sequence[str]) -> list[dict[str, Any]]:
    """Returns the metrics. Those that could be measured are printed even if another step fails."""
    plan.save(plan.snapshot)
    wanted = [run.steps[name] for name in evaluations]
    due = [step for step in plan.lineage(wanted) if not is_finished(step)]
    jobs = [[step] for step in due if step.id not in wanted]
    # Starting a process takes longer than reading a checkpoint.
    read_last = jobs.pop() if jobs and jobs[-1][0].kind == "checkpoint" else []
    # The evaluations share one; those are made that can be, though an input of the others failed.
    jobs.append([*read_last, *(step for step in due if step.id in wanted)])
    failures, vital = [], plan.lineage([run.train])
    for steps in jobs:
        failures.append(failure := _make(plan, steps))
        if failure and not all(is_finished(step) for step in steps if step in vital):
            raise StylebenchError(failure)
    result = import_module("stylebench.report.run_result").read_result(plan, run)
    rows = [row for name in evaluations for row in result.rows(name).metrics]
    for row in rows:
        print(f"{row['split']} {row['metric']}: {row['value']:.2f}")
    if failure := next(filter(None, failures), ""):
        raise StylebenchError(failure)
    return rows


def _make(plan: Plan, steps: list[Step]) -> str:
    """Runs those of `steps` whose inputs are finished. Returns a failure's message, or ""."""
    ready: list[Step] = []
    for step in steps:
        sources = (plan.steps[source] for source in step.inputs.values())
        if all(source in ready or is_finished(source) for source in sources):
            ready.append(step)
    if not ready:
        return ""
    ids = [step.id for step in ready]
    print("\n".join(title_of(plan, step) for step in ready), flush=True)
    threads = min(max(Request.of_all(ready).cpus, plan.study.threads), os.cpu_count() or 1)
    command = [*job_command(plan.snapshot), ",".join(ids), f"--threads={threads}"]
    if not (status := subprocess.run(command).returncode):
        return ""
    for log in (folder_of(step) / LOG for step in ids):
        if failure := failure_in(log):
            return f"{failure}\n  log: {log}" if status < 0 else failure
    return died_of(-status) if status < 0 else UNEXPLAINED
