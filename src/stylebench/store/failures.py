"""Gathers the messages of failed jobs from their logs."""

from pathlib import Path

from stylebench.plan.plan import Plan
from stylebench.store.layout import LOG, folder_of
from stylebench.store.record import has_record, is_finished
from stylebench.store.step import Step

FAILED = "FAILED: "
# A step's log holds all its attempts, each under this.
ATTEMPT = "Attempt of "
UNEXPLAINED = "The job ended without a message: it was killed, or the disk is full."
PARTIAL_RESULTS = "To build the tables from the finished runs, add: --config partial=true"


def failure_in(log: Path) -> str:
    """The last attempt's first, since one process of a team takes the others with it."""
    text = log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
    return [*text.rpartition(ATTEMPT)[2].split(FAILED), ""][1].strip()


def has_failed(step: Step) -> bool:
    return not has_record(step.id) and bool(failure_in(folder_of(step.id) / LOG))


def failure_report(plan: Plan, report_logs: Path, since: float) -> str:
    """Each message written after the time `since`, once, with the logs that hold it."""
    of_steps = [folder_of(step.id) / LOG for step in plan.steps.values() if not is_finished(step)]
    messages: dict[str, list[Path]] = {}
    for log in [*of_steps, *filter(failure_in, report_logs.glob("*.log"))]:
        if log.is_file() and log.stat().st_mtime >= since:
            messages.setdefault(failure_in(log) or UNEXPLAINED, []).append(log)
    report = "".join(
        f"\n{FAILED}{message}\n" + "".join(f"  log: {path}\n" for path in paths)
        for message, paths in messages.items()
    )
    return f"{report}\n{PARTIAL_RESULTS}" if of_steps and not plan.study.partial else report
