"""Has a job that is ended by a signal name it, and leave its stack in the log.

A crash, such as SIGSEGV, is written by `faulthandler`; see `logs`. SIGKILL can't be caught.
"""

import logging
import os
import signal
import traceback
from types import FrameType

from stylebench.store.failures import FAILED, died_of

# What schedulers, resource limits and terminals send. A training handles the first two itself.
FATAL = ("SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGXCPU", "SIGALRM")

log = logging.getLogger(__name__)


def log_fatal_signals() -> None:
    job = os.getpid()

    def log_and_die(number: int, frame: FrameType | None) -> None:
        if os.getpid() == job:  # and no forked worker
            log.debug("Stack (most recent call last):\n%s", "".join(traceback.format_stack(frame)))
            log.error("%s%s Its stack is in the log.", FAILED, died_of(number))
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    for number in (signal.Signals[name] for name in FATAL):
        if signal.getsignal(number) != signal.SIG_IGN:  # as SIGHUP is under nohup
            signal.signal(number, log_and_die)
