"""Runs one step or report of a plan, with its log."""

import argparse
import logging
from importlib import import_module
from pathlib import Path

import torch

from stylebench.errors import StylebenchError
from stylebench.jobs.execute import execute_step
from stylebench.plan.failures import FAILED
from stylebench.plan.steps import Plan


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plan", type=Path)
    parser.add_argument("target", help="a step's id, or a report's name")
    parser.add_argument("log", type=Path)
    arguments = parser.parse_args()

    # Progress goes to the terminal too. A failure goes to the log alone, and the workflow shows
    # it once, at its end, where other jobs' lines can't bury it.
    progress = logging.StreamHandler()
    progress.setFormatter(logging.Formatter(f"    {arguments.target}: %(message)s"))
    progress.addFilter(lambda record: record.levelno < logging.ERROR)
    log = logging.getLogger("stylebench")
    log.setLevel(logging.INFO)
    log.addHandler(progress)
    log.addHandler(logging.FileHandler(arguments.log, "w", encoding="utf-8"))

    plan = Plan.load(arguments.plan)
    # The order of floating-point sums follows the thread count, so it comes from the study and
    # not from the cores that happen to be free.
    torch.set_num_threads(plan.study.threads)
    try:
        if arguments.target in plan.steps:
            execute_step(plan, arguments.target)
        else:
            import_module(f"stylebench.jobs.{arguments.target}").run(plan)
            # A dry run of other settings may have replaced it since this workflow began.
            plan.save(plan.reported)
    except Exception as error:
        log.error("%s%s", FAILED, error, exc_info=not isinstance(error, StylebenchError))
        return 1
    return 0
