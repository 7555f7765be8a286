"""The record that a finished step leaves in its folder."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel

from stylebench.plan.steps import RECORD, Step, folder_of


class Record(BaseModel):
    version: Literal[1] = 1
    step: Step
    findings: dict[str, Any]
    started: datetime
    seconds: float
    hardware: str
    threads: int
    libraries: dict[str, str]

    def save(self) -> None:
        path = folder_of(self.step.id) / RECORD
        partial = path.with_suffix(".partial")
        partial.write_text(self.model_dump_json(indent=2), encoding="utf-8")
        partial.replace(path)

    @classmethod
    def load(cls, step_id: str) -> Self:
        return cls.model_validate_json((folder_of(step_id) / RECORD).read_bytes())
