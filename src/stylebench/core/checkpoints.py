"""Checkpoints of a long training: on a timer, and when it is told to stop."""

import logging
import math
import time
from collections.abc import Callable
from pathlib import Path

import torch

from stylebench.core import fast_path, storage
from stylebench.core.distributed import SINGLE_PROCESS, Distributed
from stylebench.core.storage import Stored
from stylebench.core.tensor_file import Unreadable
from stylebench.errors import Interrupted
from stylebench.files import CHECKPOINTS

log = logging.getLogger(__name__)


class Checkpoints:
    """Keeps the newest two in `folder`, so that a damaged one costs one interval."""

    def __init__(
        self,
        folder: Path,
        interval: float = math.inf,
        deadline: float = math.inf,
        group: Distributed = SINGLE_PROCESS,
    ) -> None:
        """Saves every `interval` seconds. At the Unix time `deadline`, it saves and stops."""
        self.folder, self.interval, self.deadline, self.group = (
            folder,
            interval,
            deadline,
            group,
        )
        self.stop_asked = False
        self.earlier_seconds = 0.0  # what the restored checkpoint took to make
        self._began = self._saved = time.monotonic()
        self._kept: Path | None = None

    @property
    def seconds(self) -> float:
        """The time spent training so far, including earlier attempts and excluding compilation."""
        compiling = sum(fast_path.current().compile_seconds)
        return self.earlier_seconds + time.monotonic() - self._began - compiling

    def restore(self) -> Stored | None:
        for path in reversed(self._files()):
            try:
                stored = storage.load(path, "checkpoint")
            except Unreadable:
                log.warning("%s is damaged, so the training goes back to before it", path.name)
                continue
            self._kept, self.earlier_seconds = path, stored.details["seconds"]
            log.info("resuming after step %d", stored.details["step"])
            return stored
        return None

    def after_step(self, step: int, state: Callable[[], Stored]) -> None:
        """Saves a checkpoint if one is due. All processes call this, and all stop if one must."""
        is_late = self.stop_asked or time.time() >= self.deadline
        flags = torch.tensor([is_late, time.monotonic() - self._saved >= self.interval])
        stop, due = self.group.total(flags.int()).tolist()
        if stop or due:
            tensors, details = state()
            if self.group.is_main:
                self._save(step, Stored(tensors, details))
            self._saved = time.monotonic()
        if stop:
            raise Interrupted(f"{Interrupted.WORDS} after step {step}; it resumes from there.")

    def discard(self, but: tuple[Path | None, ...] = ()) -> None:
        for path in self._files():
            if path not in but:
                path.unlink()

    def _save(self, step: int, state: Stored) -> None:
        path = self.folder / CHECKPOINTS.replace("*", f"{step:09d}")
        details = state.details | {"step": step, "seconds": self.seconds}
        storage.save(path, "checkpoint", state.tensors, **details)
        self.discard(but=(self._kept, path))
        self._kept = path

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob(CHECKPOINTS))
