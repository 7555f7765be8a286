"""Reads from a log why its job failed."""

import re
import signal
from pathlib import Path

from stylebench.store.layout import LOG, folder_of
from stylebench.store.record import has_record
from stylebench.store.step import Step

FAILED = "FAILED: "
# A step's log holds all its attempts, each under this.
ATTEMPT = "Attempt of "
UNEXPLAINED = (
    "The job ended without a message. Either SIGKILL ended it, as when it runs out of memory, or "
    "the disk is too full for its log."
)
# How `faulthandler` heads the stack of a crash, and the first word of each signal's name there.
CRASH = re.compile(r"^Fatal Python error: (Segmentation|Aborted|Bus|Floating|Illegal)", re.M)
CRASH_SIGNALS = {
    "Segmentation": signal.SIGSEGV,
    "Aborted": signal.SIGABRT,
    "Bus": signal.SIGBUS,
    "Floating": signal.SIGFPE,
    "Illegal": signal.SIGILL,
}


def died_of(number: int) -> str:
    return f"The job died of {signal.Signals(number).name} ({signal.strsignal(number)})."


# Signals that end a sound job: a scheduler's, Ctrl-C, and that of a terminal which closes.
STOPPED = tuple(map(died_of, (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)))


def failure_in(log: Path) -> str:
    """Returns the first error of a log's last attempt, or "". Later ones follow from it."""
    text = log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
    attempt, *crashes = CRASH.split(text.rpartition(ATTEMPT)[2])
    crash = f"{died_of(CRASH_SIGNALS[crashes[0]])} Its stack is in the log." if crashes else ""
    return [*attempt.split(FAILED), crash][1].strip()


def has_failed(step: Step) -> bool:
    failure = "" if has_record(step.id) else failure_in(folder_of(step.id) / LOG)
    return bool(failure) and not failure.startswith(STOPPED)
