"""List, and with --delete remove, the stored steps that no study refers to."""

import json
import shutil
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from stylebench.plan.graph import plan_study
from stylebench.plan.layout import LOCK, STORE, folder_of
from stylebench.plan.record import stored_steps
from stylebench.plan.sources import Missing
from stylebench.spec.load import load_study


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "studies", nargs="*", type=Path, metavar="STUDY.yaml", help="besides those in config/"
    )
    parser.add_argument("--delete", action="store_true", help="this can't be undone")


def _referred_to(files: list[Path]) -> set[str]:
    """By a study file as it is now, or by a study as it was last planned, started or finished."""
    saved = (json.loads(path.read_bytes()) for path in STORE.glob("studies/*/*.json"))
    steps = {step for plan in saved for step in plan["steps"]}
    for file in [*files, *sorted(Path("config").glob("*.y*ml"))]:
        with suppress(Missing):
            steps.update(plan_study(load_study([file])).steps)
    return steps


def run(arguments: Namespace) -> None:
    needed, count, total = _referred_to(arguments.studies), 0, 0
    for step in sorted(set(stored_steps()) - needed):
        folder = folder_of(step)
        # One that a job holds is running.
        with suppress(Timeout), FileLock(folder / LOCK, blocking=False):
            size = sum(path.stat().st_size for path in folder.iterdir())
            print(f"{size / 1e6:10,.1f} MB  {folder}")
            count, total = count + 1, total + size
            if arguments.delete:
                shutil.rmtree(folder)
    outcome = "were deleted" if arguments.delete else "belong to no study; --delete removes them"
    print(f"{count} step(s), {total / 1e6:,.1f} MB, {outcome}.")
