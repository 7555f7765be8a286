"""The record that a step leaves in its folder: once as it begins, and once when it is finished."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel

from stylebench.files import write_text
from stylebench.plan.layout import BEGUN, RECORD, STORE, folder_of
from stylebench.plan.steps import Step


class Record(BaseModel):
    version: Literal[1] = 1
    step: Step
    findings: dict[str, Any] = {}
    started: datetime
    seconds: float = 0
    compile_seconds: float = 0  # besides those, in its last attempt
    hardware: str
    threads: int
    processes: int
    libraries: dict[str, str]
    commit: str
    fast_path: dict[str, str] = {}  # what was compiled and captured, or why it was not
    modules: dict[str, str]  # each one's digest, to tell later which of them changed

    def save(self, name: str = RECORD) -> None:
        write_text(folder_of(self.step.id) / name, self.model_dump_json(indent=2))

    @classmethod
    def load(cls, step_id: str, name: str = RECORD) -> Self:
        return cls.model_validate_json((folder_of(step_id) / name).read_bytes())

    @classmethod
    def latest(cls, step_id: str) -> Self | None:
        """That of the finished step, or else of the begun one."""
        names = (name for name in (RECORD, BEGUN) if (folder_of(step_id) / name).is_file())
        return next((cls.load(step_id, name) for name in names), None)


def has_record(step_id: str) -> bool:
    return (folder_of(step_id) / RECORD).is_file()


def is_finished(step: Step) -> bool:
    """An evaluation lapses when its run is deleted: on a GPU, the next has other weights."""
    train = step.inputs.get("train")
    if not has_record(step.id) or train is None:
        return has_record(step.id)
    return has_record(train) and Record.load(step.id).findings["run"] == stamp_of(train)


def stamp_of(step_id: str) -> str:
    return Record.load(step_id).started.isoformat()


def stored_steps(kind: str = "*") -> Iterator[str]:
    """The ids of all that have begun."""
    for begun in sorted(STORE.glob(f"{kind}/*/{BEGUN}")):
        yield begun.parent.relative_to(STORE).as_posix()
