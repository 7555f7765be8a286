"""Stored steps that stand in for new names: after an upgrade, or after `stylebench keep`."""

import logging
from datetime import date
from typing import Literal, Self

from pydantic import BaseModel

from stylebench.errors import Damaged
from stylebench.files import write_text
from stylebench.store.layout import STORE
from stylebench.store.stored import read_model

KEPT_FILE = STORE / "kept.json"
# Nothing else could rebuild it, and without it every kept run would be trained again.
TWIN = STORE / "kept.copy.json"

log = logging.getLogger(__name__)


class Declaration(BaseModel):
    day: date
    reason: str
    # From the id that the new code gives a step, to that of the step which stands in for it.
    steps: dict[str, str]
    is_upgrade: bool = False  # then no user declared anything, and no caption says so
    by_versions: bool = False  # whether its new ids go by declared versions, as after 0.2.0


class Aliases(BaseModel):
    version: Literal[1] = 1
    declarations: list[Declaration] = []

    @classmethod
    def load(cls) -> Self:
        if not KEPT_FILE.is_file():
            return cls()
        cure = "Put a backup there; or delete it, and run `stylebench keep` again before snakemake."
        try:
            return read_model(cls, KEPT_FILE, cure)
        except Damaged as error:
            if not TWIN.is_file():
                raise
            return read_model(cls, TWIN, str(error))

    @classmethod
    def repair(cls) -> None:
        try:
            read_model(cls, KEPT_FILE, "")
        except FileNotFoundError:
            pass
        except Damaged:
            cls.load().save()
            log.warning("%s was damaged, and is rebuilt.", KEPT_FILE)

    def save(self) -> None:
        for path in (TWIN, KEPT_FILE):
            write_text(path, self.model_dump_json(indent=2))

    @property
    def by_users(self) -> list[Declaration]:
        return [declaration for declaration in self.declarations if not declaration.is_upgrade]

    @property
    def carried_over(self) -> set[str]:
        """The stored steps that an upgrade has matched with a name by declared versions."""
        upgrades = (one for one in self.declarations if one.is_upgrade and one.by_versions)
        return {old for one in upgrades for old in one.steps.values()}

    @property
    def targets(self) -> dict[str, str]:
        return {new: old for one in self.declarations for new, old in one.steps.items()}
