"""Reads from a log why its job failed."""

from pathlib import Path

from stylebench.store.layout import LOG, folder_of
from stylebench.store.record import has_record
from stylebench.store.step import Step

FAILED = "FAILED: "
# A step's log holds all its attempts, each under this.
ATTEMPT = "Attempt of "
UNEXPLAINED = "The job ended without a message: it was killed, or the disk is full."


def failure_in(log: Path) -> str:
    """Returns the first error of a log's last attempt, or "". Later ones follow from it."""
    text = log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
    return [*text.rpartition(ATTEMPT)[2].split(FAILED), ""][1].strip()


def has_failed(step: Step) -> bool:
    return not has_record(step.id) and bool(failure_in(folder_of(step.id) / LOG))
