"""Works out the names that 0.2.0 gave to steps. Only their code's digest is not today's.

That digest covered the top-level definitions that a step's entry points reached. An outline of the
release's modules stands in for their source.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from stylebench.store.code import Code
from stylebench.store.fingerprints import digest
from stylebench.store.migration import earlier_id
from stylebench.store.migration.v0_2_files import essence
from stylebench.store.python_files import imports_of, parse, user_files
from stylebench.store.step import Step

VERSIONS = {"stylebench.augment.methods.augmix": 2, "stylebench.augment.methods.randaugment": 2}
SIDE_EFFECTS = ""  # stands for a module's statements that define no name
EMPTY = digest([])


class Outline(NamedTuple):
    """All of a module that the digest read."""

    # Each definition's digest, and the dotted names that it uses.
    definitions: Mapping[str, tuple[str, list[str]]] = {}
    imports: Mapping[str, str] = {}  # dotted paths, by the names that they bind
    is_followed: bool = True  # or else only for a step that names the module itself

    @property
    def names(self) -> list[str]:
        return [*self.definitions, *(self.imports if "__all__" in self.definitions else ())]


@cache
def _outlines(files: tuple[str, ...]) -> dict[str, Outline]:
    tables = (json.loads(Path(__file__).with_name(f"{file}.json").read_bytes()) for file in files)
    return {name: Outline(**outline) for table in tables for name, outline in table.items()}


@dataclass
class Release:
    """Answers for one plan, during which no user's file changes."""

    outlines: tuple[str, ...]  # each later one replaces some modules of the first
    # Today's entry points that it called otherwise.
    entries: Mapping[str, list[str]] = field(default_factory=dict)
    _digests: dict[tuple[str, ...], str] = field(default_factory=dict)
    _is_current: dict[tuple[str, ...], bool] = field(default_factory=dict)

    def digest_of(self, entries: Sequence[str]) -> str:
        """The release's digest for today's `entries`, with the user's files as they are now."""
        if (key := tuple(entries)) not in self._digests:
            own = [old for entry in entries for old in self.entries.get(entry, [entry])]
            self._digests[key] = _Walk(own, _outlines(self.outlines)).digest
        return self._digests[key]

    def code_of(self, entries: Sequence[str]) -> str:
        """That digest; or "" if the code has been edited or corrected since the release."""
        if (key := tuple(entries)) not in self._is_current:
            self._is_current[key] = is_as_released(Code(entries))
        return self.digest_of(entries) if self._is_current[key] else ""

    def scoring_of(self, kind: str) -> str:
        """The digest of the code that scored that kind of evaluation, as its run files note it."""
        return self.digest_of([f"stylebench.steps.{kind}:score"])

    def id_of(self, step: Step) -> str:
        return earlier_id(step, self.code_of(step.modules))


def is_as_released(code: Code) -> bool:
    """Whether `code` has been neither edited nor corrected since 0.2.0."""
    return not code.edits and code.versions.items() <= VERSIONS.items()


def releases() -> list[Release]:
    """0.2.0, and before it the development version that followed, which made committed runs."""
    methods = (f"stylebench.augment.methods.{m}" for m in ("dsu", "efdmix", "mixstyle", "moex"))
    entries = {f"{method}:Objective": [f"{method}:objective"] for method in methods}
    entries["stylebench.data.packed"] = ["stylebench.data.packed", "stylebench.data.gpu_jpegs"]
    return [Release(("0.2.0", "0.3.0.dev0")), Release(("0.2.0",), entries)]


class _Walk:
    """Follows some entry points through the outlines, in the release's order."""

    def __init__(self, entries: Sequence[str], outlines: Mapping[str, Outline]) -> None:
        self.outlines, self.named = outlines, {entry.partition(":")[0] for entry in entries}
        self.reached: dict[tuple[str, str], int] = {}
        self.hashed: list[Any] = []
        for entry in (entry for entry in entries if not entry.endswith(".py")):
            self.hashed.append(self._follow(entry.replace(":", ".")))
        for tree in map(parse, user_files(entries)):
            self.hashed += [digest(essence(tree)), *map(self._follow, imports_of(tree))]
        self.digest = digest(self.hashed)

    def _follow(self, dotted: str) -> Any:
        """Adds what a dotted path reaches, and returns what stands for it in the digest."""
        if not dotted.startswith("stylebench."):
            return dotted
        parts = dotted.removesuffix(".*").split(".")
        for length in range(len(parts), 1, -1):
            if outline := self.outlines.get(module := ".".join(parts[:length])):
                if not (outline.is_followed or module in self.named):
                    break
                return [self._add(module, name) for name in parts[length:][:1] or outline.names]
        return []

    def _add(self, module: str, name: str) -> Any:
        definitions, imports, _ = self.outlines[module]
        if name not in definitions and name in imports:
            return self._follow(imports[name])
        text, uses = definitions.get(name, (EMPTY, []))
        if (module, name) not in self.reached and (name or text != EMPTY):
            self.reached[module, name] = len(self.reached)
            meanings = []
            for first, dot, rest in (use.partition(".") for use in uses):
                if first in definitions:
                    meanings.append(self._add(module, first))
                elif first in imports:
                    meanings.append(self._follow(imports[first] + dot + rest))
            self.hashed.append([text, meanings, self._add(module, SIDE_EFFECTS)])
        return self.reached.get((module, name))
