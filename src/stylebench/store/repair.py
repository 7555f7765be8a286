"""Finds damaged files among a plan's finished steps. What can't be rebuilt makes its step due."""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open

from stylebench.errors import Damaged
from stylebench.store.fingerprints import file_digest
from stylebench.store.layout import BEGUN, RECORD, folder_of
from stylebench.store.record import Record, has_record

log = logging.getLogger(__name__)


def repair(step_ids: Iterable[str]) -> None:
    for step_id in filter(has_record, step_ids):
        folder, record = folder_of(step_id), _record_of(step_id)
        if damaged := _damaged_file(record) if record else folder / RECORD:
            log.warning("%s is damaged, so its step is made again.", damaged)
            with suppress(FileNotFoundError):  # another command has just done this
                if record:  # so that the step can tell whether it has made the same again
                    (folder / RECORD).replace(folder / BEGUN)
                else:
                    (folder / RECORD).unlink()


def _record_of(step_id: str) -> Record | None:
    with suppress(Damaged):
        return Record.load(step_id)
    if not ((twin := Record.latest(step_id)) and twin.files):
        return None
    log.warning("%s was damaged, and is rebuilt.", folder_of(step_id) / RECORD)
    twin.save()
    return twin


def _damaged_file(record: Record) -> Path | None:
    """Returns the step's first damaged file, or None. A deleted one does not count."""
    folder = folder_of(record.step.id)
    if not record.files:  # it has no checksums, so only a cut can be seen
        return next(filter(_is_cut_short, folder.glob("*.safetensors")), None)
    for name, (size, modified, checksum) in record.files.items():
        if not (path := folder / name).is_file():
            continue
        if (status := path.stat()).st_size != size:
            return path
        if status.st_mtime_ns != modified:
            if file_digest(path) != checksum:
                return path
            with suppress(OSError):  # so that a copied store is read only once
                os.utime(path, ns=(status.st_atime_ns, modified))
    return None


def _is_cut_short(path: Path) -> bool:
    try:
        with safe_open(path, "numpy"):
            return False
    except SafetensorError:
        return True
