"""The names that commit 5de2693 gave to steps, from an outline of the modules that changed since.

Its settings are today's, so only the digest of the code differs. tests/test_upgrade.py shows that
the two make the same results, and `make names` renews the outlines.
"""

import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from stylebench.store.code import Code, Outline
from stylebench.store.fingerprints import digest
from stylebench.store.releases import edited_modules
from stylebench.store.step import Step, step_id

RELEASE = "5de2693"
OUTLINES = Path(__file__).with_name("outlines.json")
# Entry points that were functions, and a reader that only the step `packed` followed.
WERE_FUNCTIONS = re.compile(r"(?<=\.)(dsu|efdmix|mixstyle|moex):Objective$")
PACKED, GPU_JPEGS = "stylebench.data.packed", "stylebench.data.gpu_jpegs"


class StoredOutline(NamedTuple):
    """An `Outline` without its source."""

    definitions: dict[str, tuple[str, list[str]]]
    imports: list[tuple[str, str]]
    names: list[str]

    def summary(self, name: str) -> tuple[str, list[str]]:
        return self.definitions.get(name) or (digest([]), [])


@cache
def _outlines() -> dict[str, StoredOutline]:
    return {name: StoredOutline(*own) for name, own in json.loads(OUTLINES.read_bytes()).items()}


class ReleasedCode(Code):
    def __init__(self, entries: Sequence[str]) -> None:
        own = [WERE_FUNCTIONS.sub(r"\1:objective", entry) for entry in entries]
        super().__init__([*own, GPU_JPEGS] if PACKED in own else own)

    def module(self, name: str) -> Outline | None:
        return _outlines().get(name) or super().module(name)

    def follows(self, name: str) -> bool:
        return name in self.named if name == GPU_JPEGS else super().follows(name)


class Release:
    """Answers for one plan, during which no user's file changes."""

    def __init__(self) -> None:
        self._codes: dict[tuple[str, ...], str] = {}

    def code_of(self, entries: Sequence[str]) -> str:
        """Returns the release's digest for `entries`, or "" if their code was edited since."""
        if (key := tuple(entries)) not in self._codes:
            self._codes[key] = "" if edited_modules(key) else ReleasedCode(key).digest
        return self._codes[key]

    def id_of(self, step: Step) -> str:
        code = self.code_of(step.modules)
        return step_id(step.kind, step.label, step.settings, step.inputs, code)
