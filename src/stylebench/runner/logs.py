"""Each step's and report's own log, in a job that may make several."""

import faulthandler
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.store.failures import FAILED

log = logging.getLogger("stylebench")


@contextmanager
def logging_to(path: Path, title: str) -> Iterator[None]:
    """Messages go to `path`, and to the files of the enclosing calls."""
    # Progress goes to the terminal too. A failure goes to the log alone, and the workflow shows
    # it once, at its end, where other jobs' lines can't bury it.
    progress = logging.StreamHandler()
    progress.setFormatter(
        logging.Formatter("    %(title)s: %(message)s", defaults={"title": title})
    )
    progress.addFilter(lambda record: logging.DEBUG < record.levelno < logging.ERROR)
    log.setLevel(logging.DEBUG if os.environ.get("LOCAL_RANK", "0") == "0" else logging.ERROR)
    path.parent.mkdir(parents=True, exist_ok=True)
    file = _LogFile(path, encoding="utf-8", errors="backslashreplace")
    outer = log.handlers
    log.handlers = [progress, file, *(h for h in outer if isinstance(h, _LogFile))]
    _send_crashes_to_the_innermost_file()
    try:
        yield
    finally:
        log.handlers = outer
        _send_crashes_to_the_innermost_file()
        with suppress(OSError):  # a full disk
            file.close()


def _send_crashes_to_the_innermost_file() -> None:
    """A crash, as by SIGSEGV, runs no more Python; `faulthandler` writes its name and stack."""
    if files := [h.stream for h in log.handlers if isinstance(h, _LogFile) and h.stream]:
        faulthandler.enable(files[0])
    else:
        faulthandler.disable()


def log_failure(error: Exception) -> None:
    is_explained = isinstance(error, StylebenchError)
    log.error("%s%s", FAILED, error if is_explained else repr(error), exc_info=not is_explained)


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """Prints an error that the file can't take, as on a full disk."""
        if record.levelno >= logging.ERROR:
            print(record.getMessage(), file=sys.stderr)
