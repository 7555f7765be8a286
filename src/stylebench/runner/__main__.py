"""Runs a step, a run's evaluations or a report of a plan. Every rule's job is a call of this."""

import argparse
import gc
import os
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from stylebench.plan.outputs import REPORTS
from stylebench.plan.plan import Plan
from stylebench.plan.titles import title_of
from stylebench.runner.launch import JobResources, join_process_group, launch
from stylebench.runner.logs import log_failure, logging_to
from stylebench.runner.markers import note_reports
from stylebench.runner.signals import log_fatal_signals
from stylebench.store.layout import LOG, folder_of


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plan", type=Path)
    parser.add_argument("target", help="steps' ids with commas between, a report, or REPORT/NAME")
    parser.add_argument("log", type=Path, nargs="?", help="the job's, besides each step's own")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--slurm", action="store_true", help="this is a Slurm job of its own")
    parser.add_argument("--worker-until", type=float, help="run as one process of torchrun's")
    arguments = parser.parse_args()
    first, *_ = targets = arguments.target.split(",")
    is_report = first.partition("/")[0] in REPORTS
    with ExitStack() as logs:
        if arguments.log:
            logs.enter_context(logging_to(arguments.log, first))
        try:
            plan = Plan.load(arguments.plan)
            if is_report:
                _report(plan, *arguments.target.split("/", 1))
            elif arguments.worker_until is not None:
                title = title_of(plan, plan.steps[first])
                logs.enter_context(logging_to(folder_of(first) / LOG, title))
                join_process_group(
                    plan, plan.steps[first], arguments.threads, arguments.worker_until
                )
            else:
                resources = JobResources(arguments.threads, arguments.slurm)
                return int(not launch(plan, [plan.steps[t] for t in targets], resources))
        except Exception as error:
            if not is_report and arguments.worker_until is None:
                logs.enter_context(logging_to(folder_of(first) / LOG, first))
            log_failure(error)
            return 1
    return 0


def _report(plan: Plan, report: str, *name: str) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the GPUs are the heavy steps'
    os.environ["OMP_NUM_THREADS"] = "1"  # for torch, which only the figures import
    module, function = REPORTS[report].split(":")
    getattr(import_module(module), function)(plan, *name)
    # `stylebench train` with other settings may have replaced it since this workflow began.
    plan.save(plan.reported)
    note_reports(plan)  # now, since the workflow may be killed


if __name__ == "__main__":
    # Sweeping the objects of torch's import, as they are made and again at exit, takes half of a
    # short job's time. So the collector runs seldom, and not at exit.
    gc.set_threshold(200_000)
    log_fatal_signals()
    status = main()
    gc.freeze()
    sys.exit(status)
