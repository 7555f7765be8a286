"""The record that a step leaves in its folder: as it begins, and twice when it is finished."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from stylebench.errors import Damaged
from stylebench.files import CHECKPOINTS, write_text
from stylebench.store.fingerprints import file_digest
from stylebench.store.layout import BEGUN, DONE, LOCK, LOG, RECORD, STORE, folder_of, result_of
from stylebench.store.step import Step
from stylebench.store.stored import read_model

CHECKSUMMED = ("data", "stylizer")


class Provenance(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """What a step measured, and when and where: from its record here, or from a run file."""

    stats: dict[str, Any] = Field(
        default={}, validation_alias="findings", serialization_alias="findings"
    )  # what the step measured
    started: datetime
    seconds: float = 0
    hardware: str
    threads: int
    processes: int
    libraries: dict[str, str]
    commit: str
    # Of the data and the stylizer that it read. One name may have been made twice, in two stores.
    input_checksums: dict[str, str] = {}
    kept: list[str] = []  # of an imported run: the reasons that were given to `stylebench keep`

    def is_of(self, training: "Provenance") -> bool:
        """Whether this evaluation tested that training's weights, and not an earlier one's."""
        return bool(self.stats["run"] == training.started.isoformat())


class Record(Provenance):
    version: Literal[1] = 1
    step: Step
    compile_seconds: float = 0  # besides `seconds`, in its last attempt
    fast_path: dict[str, str] = {}  # what was compiled and captured, or why it was not
    # Its `Code`, to tell later what has changed. Up to 0.2.0, `modules` held every module's digest.
    versions: dict[str, int] = {}
    modules: dict[str, str]
    # Each result's size, time of writing and checksum, by which damage is found.
    files: dict[str, tuple[int, int, str]] = {}

    def note_files(self) -> None:
        for path in sorted(folder_of(self.step.id).iterdir()):
            is_result = path.name not in (RECORD, BEGUN, DONE, LOG, LOCK) and path.is_file()
            if is_result and not (
                any(map(path.match, [CHECKPOINTS, "*.log"])) or path.name.startswith(".")
            ):
                status = path.stat()
                self.files[path.name] = (status.st_size, status.st_mtime_ns, file_digest(path))

    @property
    def checksums(self) -> dict[str, str]:
        return {name: checksum for name, (*_, checksum) in self.files.items()}

    def save(self, name: str = RECORD) -> None:
        write_text(folder_of(self.step.id) / name, self.model_dump_json(indent=2))

    @classmethod
    def load(cls, step_id: str, name: str = RECORD) -> Self:
        return read_model(cls, folder_of(step_id) / name, "The next `snakemake` mends it.")

    @classmethod
    def latest(cls, step_id: str) -> Self | None:
        """Returns the record of the finished step, or else of the begun one, or None."""
        for name in (RECORD, BEGUN):
            with suppress(Damaged, FileNotFoundError):
                return cls.load(step_id, name)
        return None


def has_record(step_id: str) -> bool:
    return (folder_of(step_id) / RECORD).is_file()


def is_finished(step: Step) -> bool:
    """Whether `step` has its record. An evaluation lapses if its run is trained anew."""
    train = step.inputs.get("train")
    if not has_record(step.id) or train is None:
        return has_record(step.id)
    return has_record(train) and Record.load(step.id).is_of(Record.load(train))


def checksum_of(step_id: str) -> str:
    """The SHA-256 of a finished step's result."""
    path = result_of(step_id)
    return Record.load(step_id).checksums.get(path.name) or file_digest(path)


def stamp_of(step_id: str) -> str:
    return Record.load(step_id).started.isoformat()


def stored_steps(kind: str = "*") -> Iterator[str]:
    """Yields the id of every step of that kind that has begun."""
    for begun in sorted(STORE.glob(f"{kind}/*/{BEGUN}")):
        yield begun.parent.relative_to(STORE).as_posix()
