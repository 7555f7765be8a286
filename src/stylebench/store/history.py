"""Compares planned steps with those in the store: why one is due, and which could stand in."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from stylebench.errors import Damaged
from stylebench.store.aliases import Aliases
from stylebench.store.code import Code, code_digest
from stylebench.store.failures import failure_in
from stylebench.store.layout import LOG, folder_of
from stylebench.store.migration import v0_1, v0_2
from stylebench.store.record import Record, has_record, is_finished, stored_steps
from stylebench.store.step import TUNED, Step, by_key, steps_in
from stylebench.store.versions import corrections_since

CODE, MAX_MODULES_NAMED = "the code of ", 5


def differences(one: Any, other: Any, key: str = "") -> list[str]:
    """The dotted keys at which two trees of settings differ."""
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return [] if one == other else [key]
    return [
        found
        for name in one | other
        for found in differences(one.get(name), other.get(name), f"{key}.{name}".lstrip("."))
    ]


def steps_before_the_change(starts: Path, planned: Path, steps: Collection[Step]) -> list[Step]:
    """Returns the steps of a study's last start with other code; older ones may predate a fix.

    The plan in `planned` is the last resort: `stylebench train` of 0.1.0 left only that.
    """
    lines = starts.read_text(errors="replace").split() if starts.is_file() else []
    for line in reversed([str(planned), *lines] if planned.is_file() else lines):
        if not Path(line).is_file():
            raise Damaged(f"{starts} is damaged: it names {line}. Delete that line.")
        for old in (before := steps_in(Path(line))):
            settings = v0_1.settings_today(old)
            codes = {s.code for s in steps if s.kind == old.kind and s.settings == settings}
            if codes and old.code not in codes:
                return before
    return []


def _distance(changes: list[str]) -> tuple[int, int]:
    """Returns a key by which changed code counts once, in however many modules it lies."""
    return len({CODE if change.startswith(CODE) else change for change in changes}), len(changes)


class History:
    def __init__(self) -> None:
        self.releases = v0_2.releases()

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
        return {id_: v0_1.settings_today(record.step) for id_, record in self._records.items()}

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
            if record.step.id != step.id and self._other_settings(step, record) in ([], ["source"])
        ]

    def _other_settings(
        self, step: Step, earlier: Record, form: Callable[[Any], Any] = dict
    ) -> list[str]:
        """The keys at which the two differ, in that `form` of their settings."""
        both = [step.settings, self._settings[earlier.step.id]]
        if step.is_tuned and earlier.step.is_tuned:  # the trials among its inputs stand for these
            both = [{k: v for k, v in settings.items() if k not in TUNED} for settings in both]
        return differences(*map(form, both))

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
        if len(code) > MAX_MODULES_NAMED:
            nearest = [*(change for change in nearest if change not in code), f"{CODE}many modules"]
        return f"changed: {', '.join(nearest)}" if nearest else "never run"

    def code_changes(self, step: Step, earlier: Record) -> dict[str, list[str]]:
        """For each module or file that `step` has in another state than `earlier`, what changed."""
        code = Code(step.modules)
        versions, files = earlier.versions, earlier.modules
        if earlier.step.code != code_digest(versions, files):  # it was named by 0.2.0 or before
            if v0_1.has_made(earlier, step, Aliases.load().targets):
                versions, files = {}, code.user_files
            elif earlier.step.code in (r.digest_of(step.modules) for r in self.releases):
                versions, files = v0_2.VERSIONS, code.user_files
            else:  # one of the user's files has changed, or that checkout was edited
                return {name: [CODE + name] for name in code.unreleased or ["stylebench"]}
        changes = {name: [CODE + name] for name in differences(code.unreleased, files)}
        for name in code.modules:
            if (before := versions.get(name, 1)) != code.versions.get(name, 1):
                # Without a correction since, a later release made the earlier step.
                changes[name] = corrections_since(name, before) or [CODE + name]
        return changes

    def _changes(self, steps: Mapping[str, Step], step: Step, earlier: Record | None) -> list[str]:
        if earlier is None:
            return [step.kind]
        keys = self._other_settings(step, earlier, by_key)
        changes = [f"the files of {step.label}" if key == "source" else key for key in keys]
        if v0_1.has_made(earlier, step, Aliases.load().targets) and not Code(step.modules).edits:
            if step.kind == "folder" and not changes:
                changes = ["the files of folder"]
            reasons = v0_1.CORRECTED_SETTINGS
            changes = [f"{key}, {reasons[key]}" if key in reasons else key for key in changes]
            changes += filter(None, [v0_1.correction_of(step)])
        changes += chain.from_iterable(self.code_changes(step, earlier).values())
        for name in step.inputs.keys() & earlier.step.inputs:
            if (source := step.inputs[name]) != (before := earlier.step.inputs[name]):
                changes += self._changes(steps, steps[source], self._records.get(before))
        return list(dict.fromkeys(changes))
