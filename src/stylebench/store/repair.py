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


def damaged_files(step_ids: Iterable[str]) -> dict[str, Path]:
    """The first damaged file of each step that has to be made again. This changes nothing."""
    stored = filter(has_record, step_ids)
    found = {step_id: _damaged_file(step_id, _finished_record(step_id)) for step_id in stored}
    return {step_id: file for step_id, file in found.items() if file}


def repair(step_ids: Iterable[str]) -> None:
    for step_id in filter(has_record, step_ids):
        record = _finished_record(step_id)
        if damaged := _damaged_file(step_id, record):
            log.warning("%s is damaged, so its step is made again.", damaged)
            if record:  # so that the step can tell whether it has made the same again
                record.save(BEGUN)
            (folder_of(step_id) / RECORD).unlink(missing_ok=True)
        elif record:
            _restore(record)


def _finished_record(step_id: str) -> Record | None:
    """The step's record, or if that is damaged its twin."""
    with suppress(Damaged, FileNotFoundError):
        return Record.load(step_id)
    return twin if (twin := Record.latest(step_id)) and twin.files else None


def _restore(record: Record) -> None:
    """Rebuilds a sound step's damaged record, and gives its files the dates that it notes."""
    folder = folder_of(record.step.id)
    try:
        Record.load(record.step.id)
    except Damaged:
        log.warning("%s was damaged, and is rebuilt.", folder / RECORD)
        record.save()
    for name, (_, modified, _) in record.files.items():
        with suppress(OSError):  # so that a copied store is read only once
            if (status := (folder / name).stat()).st_mtime_ns != modified:
                os.utime(folder / name, ns=(status.st_atime_ns, modified))


def _damaged_file(step_id: str, record: Record | None) -> Path | None:
    """Returns the step's first damaged file, or None. A deleted one does not count."""
    folder = folder_of(step_id)
    if not record:
        return folder / RECORD
    if not record.files:  # it has no checksums, so only a cut can be seen
        return next(filter(_is_cut_short, folder.glob("*.safetensors")), None)
    for name, (size, modified, checksum) in record.files.items():
        if not (path := folder / name).is_file():
            continue
        if (status := path.stat()).st_size != size:
            return path
        if status.st_mtime_ns != modified and file_digest(path) != checksum:
            return path
    return None


def _is_cut_short(path: Path) -> bool:
    try:
        with safe_open(path, "numpy"):
            return False
    except SafetensorError:
        return True
