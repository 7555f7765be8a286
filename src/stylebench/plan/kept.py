"""Steps that are kept after a change of code which the user declared harmless."""

from datetime import date
from typing import Literal, Self

from pydantic import BaseModel

from stylebench.files import write_text
from stylebench.plan.layout import STORE

KEPT_FILE = STORE / "kept.json"


class Declaration(BaseModel):
    day: date
    reason: str
    # From the id that the new code gives a step, to that of the step which stands in for it.
    steps: dict[str, str]


class Kept(BaseModel):
    version: Literal[1] = 1
    declarations: list[Declaration] = []

    @classmethod
    def load(cls) -> Self:
        return cls.model_validate_json(KEPT_FILE.read_bytes()) if KEPT_FILE.is_file() else cls()

    def save(self) -> None:
        write_text(KEPT_FILE, self.model_dump_json(indent=2))

    @property
    def stand_ins(self) -> dict[str, str]:
        return {new: old for one in self.declarations for new, old in one.steps.items()}
