"""Runs one step or report of a plan, with its log."""

import argparse
import logging
import os
import sys
from importlib import import_module
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.jobs.ownership import Allowance, join_team, own_step
from stylebench.plan.failures import FAILED
from stylebench.plan.layout import LOG, folder_of
from stylebench.plan.markers import mark
from stylebench.plan.steps import Plan

log = logging.getLogger("stylebench")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plan", type=Path)
    parser.add_argument("target", help="a step's id, a report, or table/NAME or figure/NAME")
    parser.add_argument("log", type=Path, nargs="?", help="a report's; a step's is in its folder")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--slurm", action="store_true", help="this is a Slurm job of its own")
    parser.add_argument("--member-until", type=float, help="run as one process of torchrun's")
    arguments = parser.parse_args()
    log_file = arguments.log or folder_of(arguments.target) / LOG
    _start_log(log_file, arguments.target, quiet=os.environ.get("LOCAL_RANK", "0") != "0")
    try:
        plan = Plan.load(arguments.plan)
        if arguments.member_until is not None:
            join_team(plan, plan.steps[arguments.target], arguments.threads, arguments.member_until)
        elif arguments.target in plan.steps:
            allowance = Allowance(arguments.threads, arguments.slurm)
            own_step(plan, plan.steps[arguments.target], allowance)
            mark(arguments.target)
        else:
            _report(plan, *arguments.target.split("/"))
    except Exception as error:
        if not isinstance(error, StylebenchError):
            log.error("%s%s", FAILED, repr(error), exc_info=True)
        else:
            log.error("%s%s", FAILED, error)
        return 1
    return 0


def _start_log(path: Path, target: str, quiet: bool) -> None:
    # Progress goes to the terminal too. A failure goes to the log alone, and the workflow shows
    # it once, at its end, where other jobs' lines can't bury it.
    progress = logging.StreamHandler()
    progress.setFormatter(logging.Formatter(f"    {target}: %(message)s"))
    progress.addFilter(lambda record: logging.DEBUG < record.levelno < logging.ERROR)
    log.setLevel(logging.ERROR if quiet else logging.DEBUG)
    log.addHandler(progress)
    path.parent.mkdir(parents=True, exist_ok=True)
    log.addHandler(_LogFile(path, encoding="utf-8"))


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk can't take the message that says so."""
        if record.levelno >= logging.ERROR:
            print(record.getMessage(), file=sys.stderr)


def _report(plan: Plan, report: str, *name: str) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the GPUs are the heavy steps'
    import_module("torch").set_num_threads(1)
    import_module(f"stylebench.jobs.reports.{report}").run(plan, *name)
    # A dry run of other settings may have replaced it since this workflow began.
    plan.save(plan.reported)
