"""Show what is running, how far it has come and how long it has left, and each failure."""

import re
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from stylebench.cli.study_arguments import started_plans
from stylebench.errors import Interrupted
from stylebench.plan.plan import Plan
from stylebench.plan.prices import Prices, hours_text
from stylebench.plan.titles import title_of
from stylebench.store.failures import ATTEMPT, STOPPED, failure_in
from stylebench.store.layout import BEGUN, LOCK, LOG, folder_of
from stylebench.store.step import Step

PROGRESS = re.compile(r"^(epoch|step) (\d+)/(\d+)", re.MULTILINE)
ENDED = "It stopped without a message: it was killed, or is back in the queue."
STOPS = (Interrupted.WORDS, *STOPPED)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "studies", nargs="*", type=Path, metavar="STUDY.yaml", help="by default all started here"
    )


def run(arguments: Namespace) -> None:
    print("\n\n".join("\n".join(_lines(plan)) for plan in started_plans(arguments.studies)))


def _lines(plan: Plan) -> Iterator[str]:
    prices = Prices(plan)
    runs = [
        run for run in plan.runs if plan.wanted is None or run.train in plan.wanted
    ] or plan.runs
    price = prices.of(runs)
    done = sum(not prices.left(run.steps.values()) for run in runs)
    yield (
        f"{plan.study.name}: {done} of {len(runs)} runs done; "
        f"{hours_text(price.gpu_hours)} GPU-hours in the others."
    )
    for step in plan.steps.values():
        if plan.is_finished(step.id) or not (log := folder_of(step.id) / LOG).is_file():
            continue
        name = title_of(plan, step)
        attempt = log.read_text("utf-8", "replace").rpartition(ATTEMPT)[2]
        failure = failure_in(log)
        if _is_locked(step) and not failure:
            yield f"  running: {name}, {_progress(step, attempt, prices)}"
        elif attempt:
            state = "failed" if failure and not failure.startswith(STOPS) else "stopped"
            yield f"  {state}: {name}. {(failure or ENDED).splitlines()[0]}\n    log: {log}"


def _is_locked(step: Step) -> bool:
    try:
        with FileLock(folder_of(step.id) / LOCK, blocking=False):
            return False
    except Timeout:
        return True


def _progress(step: Step, attempt: str, prices: Prices) -> str:
    """Where the step stands, and its time left at the pace of its present `attempt`."""
    folder, marks = folder_of(step.id), PROGRESS.findall(attempt)
    if not (attempt and (folder / BEGUN).is_file()):
        return "waiting for its turn"
    began, logged = ((folder / name).stat().st_mtime for name in (BEGUN, LOG))
    if not marks:
        gpus = max(step.request.gpus, 1) if step.request else 1
        place, end = "starting", began + prices.seconds(step) / gpus
    else:
        (unit, last, total), first = marks[-1], int(marks[0][1])
        stride = (
            (int(last) - first) / (len(marks) - 1) if marks[1:] else 1 if unit == "epoch" else first
        )
        pace = (logged - began) / (stride * len(marks))
        place, end = f"{unit} {last} of {total} done", logged + pace * (int(total) - int(last))
    left = timedelta(seconds=round(end - time.time()))
    return f"{place}, about {left} left" if left > timedelta(0) else place
