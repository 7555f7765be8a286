"""Gathers the messages of failed jobs from their logs."""

from collections.abc import Iterable
from pathlib import Path

FAILED = "FAILED: "


def failure_report(logs: Iterable[Path], since: float) -> str:
    """Each message written after the time `since`, once, with the logs that hold it."""
    messages: dict[str, list[Path]] = {}
    for log in logs:
        if log.is_file() and log.stat().st_mtime >= since:
            _, failed, message = log.read_text(encoding="utf-8").partition(FAILED)
            if failed:
                messages.setdefault(message.strip(), []).append(log)
    return "".join(
        f"\n{FAILED}{message}\n" + "".join(f"  log: {path}\n" for path in paths)
        for message, paths in messages.items()
    )
