"""Compares planned steps with those in the store: why one is due, and which could stand in."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from stylebench.errors import Damaged
from stylebench.store.aliases import Aliases
from stylebench.store.code import Code
from stylebench.store.failures import failure_in
from stylebench.store.layout import LOG, folder_of
from stylebench.store.outlines import Release, ReleasedCode
from stylebench.store.record import Record, has_record, is_finished, stored_steps
from stylebench.store.releases import (
    CORRECTED_SETTINGS,
    correction_of,
    edited_modules,
    is_of_the_release,
    settings_today,
    was_made_by_the_release,
)
from stylebench.store.step import Step, by_key, steps_in

CODE, MOST_MODULES_NAMED = "the code of ", 5


def differences(one: Any, other: Any, key: str = "") -> list[str]:
    """The dotted keys at which two trees of settings differ."""
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return [] if one == other else [key]
    return [
        found
        for name in one | other
        for found in differences(one.get(name), other.get(name), f"{key}.{name}".lstrip("."))
    ]


def changed_modules(step: Step, earlier: Record) -> list[str]:
    """The modules in which `step` reaches other code than `earlier` did; not those that moved."""
    is_released = was_made_by_the_release(earlier, step, Aliases.load().targets)
    is_released |= earlier.step.code == ReleasedCode(step.modules).digest != step.code
    if is_released and (edited := edited_modules(tuple(step.modules))):
        return edited
    now, before = Code(step.modules).modules, earlier.modules
    changed = [name for name, code in now.items() if code not in before.values()]
    return changed or differences(now, before)


def steps_before_the_change(starts: Path, planned: Path, steps: Collection[Step]) -> list[Step]:
    """Returns the steps of a study's last start with other code; older ones may predate a fix.

    The plan in `planned` is the last resort: `stylebench train` of commit 16a82af left only that.
    """
    lines = starts.read_text(errors="replace").split() if starts.is_file() else []
    for line in reversed([str(planned)] * planned.is_file() + lines):
        if not Path(line).is_file():
            raise Damaged(f"{starts} is damaged: it names {line}. Delete that line.")
        before, codes = steps_in(Path(line)), {step.code for step in steps}
        for old in (old for old in before if old.code not in codes):
            if (old.kind, settings_today(old)) in ((s.kind, s.settings) for s in steps):
                return before
    return []


def _distance(changes: list[str]) -> tuple[int, int]:
    """Returns a key by which changed code counts once, in however many modules it lies."""
    return len({CODE if change.startswith(CODE) else change for change in changes}), len(changes)


class History:
    def __init__(self) -> None:
        self._release = Release()

    @cached_property
    def _records(self) -> dict[str, Record]:
        """The record of every begun step: the finished ones first, then the newest."""
        found = (record for step in stored_steps() if (record := Record.latest(step)))
        ranked = sorted(found, key=lambda r: (has_record(r.step.id), r.started), reverse=True)
        return {record.step.id: record for record in ranked}

    @cached_property
    def _by_inputs(self) -> dict[Any, list[Record]]:
        found = defaultdict(list)
        for record in self._records.values():
            found[record.step.kind, frozenset(record.step.inputs.items())].append(record)
        return found

    @cached_property
    def _settings(self) -> dict[str, dict[str, Any]]:
        return {step: settings_today(record.step) for step, record in self._records.items()}

    @cached_property
    def _kinds(self) -> set[str]:
        return {record.step.kind for record in self._records.values()}

    def has_begun(self, kind: str) -> bool:
        """Whether the store holds any step of that kind."""
        return kind in self._kinds

    def with_the_settings_of(self, step: Step) -> list[Record]:
        """Returns other steps of its kind, inputs and settings, whatever their files."""
        return [
            record
            for record in self._by_inputs.get((step.kind, frozenset(step.inputs.items())), ())
            if record.step.id != step.id
            and differences(self._settings[record.step.id], step.settings) in ([], ["source"])
        ]

    def why_due(self, steps: Mapping[str, Step], step: Step) -> str:
        """Returns, in a few words, why `step` of a plan's `steps` has yet to be made."""
        if step.id in self._records and not is_finished(step):
            if failure_in(folder_of(step.id) / LOG):
                return "failed or stopped"
            return "its run was deleted" if has_record(step.id) else "running or interrupted"
        # The plan's other steps are this one's siblings, and not its earlier selves.
        earlier = (r for name, r in self._records.items() if name not in steps)
        alike = (r for r in earlier if (r.step.kind, r.step.label) == (step.kind, step.label))
        changes = (self._changes(steps, step, record) for record in alike)
        nearest = min(changes, key=_distance, default=[])
        code = [change for change in nearest if change.startswith(CODE)]
        if len(code) > MOST_MODULES_NAMED:
            nearest = [*(change for change in nearest if change not in code), f"{CODE}many modules"]
        return f"changed: {', '.join(nearest)}" if nearest else "never run"

    def _changes(self, steps: Mapping[str, Step], step: Step, earlier: Record | None) -> list[str]:
        if earlier is None:
            return [step.kind]
        keys = differences(by_key(step.settings), by_key(self._settings[earlier.step.id]))
        changes = [f"the files of {step.label}" if key == "source" else key for key in keys]
        if is_of_the_release(earlier, step, Aliases.load().targets):
            changes = changes or ["the files of folder"] * (step.kind == "folder")
            changes = [", ".join(filter(None, [c, CORRECTED_SETTINGS.get(c)])) for c in changes]
            changes += filter(None, [correction_of(step)])
        elif earlier.step.code not in (step.code, self._release.code_of(step.modules)):
            changes += [CODE + module for module in changed_modules(step, earlier)]
        for name in step.inputs.keys() & earlier.step.inputs:
            if (source := step.inputs[name]) != (before := earlier.step.inputs[name]):
                changes += self._changes(steps, steps[source], self._records.get(before))
        return list(dict.fromkeys(changes))
