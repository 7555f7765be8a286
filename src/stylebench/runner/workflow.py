"""What the Snakefile does around its jobs: its lock, SIGTERM, forced rules, and failures."""

import _thread
import fcntl
import shutil
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from stylebench.plan.plan import Plan
from stylebench.store.failures import FAILED, UNEXPLAINED, failure_in
from stylebench.store.layout import LOG, folder_of

SNAKEMAKE = Path(".snakemake")
PARTIAL_RESULTS = "To build the tables from the finished runs, add: --config partial=true"


def only_looks(words: Sequence[str]) -> bool:
    """Whether that command line of Snakemake's lists, draws or lints the workflow."""
    looking = {"--list-rules", "--list", "-l", "--list-target-rules", "--lt", "--lint"}
    looking |= {"--rulegraph", "--filegraph"}
    return any(word.partition("=")[0] in looking for word in words)


def hold_workflow_lock() -> IO[str]:
    """Returns a locked file to keep open. Clears Snakemake's locks if no workflow lives.

    The system releases this lock when its process dies. If we can take it, Snakemake's is stale.
    """
    SNAKEMAKE.mkdir(exist_ok=True)
    file = (SNAKEMAKE / "stylebench.lock").open("a+")
    with suppress(OSError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(SNAKEMAKE / "locks", ignore_errors=True)
    with suppress(OSError):  # without locks in the file system, Snakemake's own are all there is
        fcntl.flock(file, fcntl.LOCK_SH)
    return file


def handle_sigterm_in_a_thread() -> None:
    """Snakemake's handler takes a lock that the main thread may hold, and would then hang."""
    if callable(handler := signal.getsignal(signal.SIGTERM)):
        # Starting a `threading.Thread` takes locks too.
        signal.signal(signal.SIGTERM, lambda *given: _thread.start_new_thread(handler, given))


def why_not_forced(step_ids: Sequence[str]) -> str:
    return (
        f"{len(step_ids)} finished step(s) are forced, and are not redone: a step's name covers "
        "its settings, inputs and code, so it is up to date, and other studies may share it. To "
        f"redo one, delete its folder, such as {folder_of(step_ids[0])}."
    )


def failure_report(plan: Plan, report_logs: Path, since: float) -> str:
    """Returns each failure logged after the time `since`, once, with its logs."""
    of_steps = [
        folder_of(step.id) / LOG for step in plan.steps.values() if not plan.is_finished(step.id)
    ]
    messages: dict[str, list[Path]] = {}
    for log in [*of_steps, *filter(failure_in, report_logs.rglob("*.log"))]:
        if log.is_file() and log.stat().st_mtime >= since:
            messages.setdefault(failure_in(log) or UNEXPLAINED, []).append(log)
    # A job that dies in one of its steps never begins the others, whose logs stay empty.
    if len(messages) > 1 and not any(log.stat().st_size for log in messages.get(UNEXPLAINED, ())):
        messages.pop(UNEXPLAINED, None)
    report = "".join(
        f"\n{FAILED}{message}\n" + "".join(f"  log: {path}\n" for path in paths)
        for message, paths in messages.items()
    )
    return f"{report}\n{PARTIAL_RESULTS}" if of_steps and plan.wanted != [] else report
