"""Finds the stored step that can stand in for a planned one whose code, and so name, is new."""

import filecmp
import shutil
from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path

from stylebench.plan.inputs import last_change
from stylebench.sources.data_dir import PIXELS
from stylebench.store.aliases import Aliases, Declaration
from stylebench.store.failures import has_failed
from stylebench.store.history import History
from stylebench.store.layout import COPIES, PATHS, folder_of, result_of
from stylebench.store.migration import v0_1
from stylebench.store.record import Record, has_record
from stylebench.store.step import Step


class Resolver:
    """Gives each step of a plan the id under which its result is kept.

    A stored step stands in if it has the same kind, settings and inputs, and its code is either
    a release's, or `is_harmless`, as a user has declared.
    """

    def __init__(self, is_harmless: Callable[[Record], bool] | None = None) -> None:
        self.is_harmless, self.aliases, self.history = is_harmless, Aliases.load(), History()
        self.targets = self.aliases.targets
        self._carried_over = self.aliases.carried_over
        self.upgraded: dict[str, str] = {}
        self.kept: dict[str, tuple[Step, Record]] = {}
        self.kept_files: dict[str, str] = {}
        self.has_renamed_files = False
        # Users' folders that have to be read again, to see whether their data is still the same.
        self.unread: set[str] = set()
        # Files that 0.1.0's steps lack, each with the folder that is to get it.
        self._side_files: list[tuple[Path, Path]] = []

    def __call__(self, step: Step) -> str:
        if step.id not in self.targets and (step.kind == "folder" or not has_record(step.id)):
            self.targets[step.id] = self._stand_in(step)
        return self.targets.get(step.id, step.id)

    def _stand_in(self, step: Step) -> str:
        return self._renamed(step) or self._of_the_same_settings(step)

    def _renamed(self, step: Step) -> str:
        """Returns the id under which 0.2.0 kept `step`, or "" if it did not."""
        if not self.history.has_begun(step.kind) or has_record(step.id):
            return ""
        ids = (release.id_of(step) for release in self.history.releases)
        for earlier in (self.targets.get(step_id, step_id) for step_id in ids):
            if earlier in self._carried_over:
                continue  # under another name, so the code has had an edit that 0.2.0 overlooked
            # A step that has begun under its new name goes on, unless the earlier one is finished.
            if Record.latest(earlier) and (has_record(earlier) or not Record.latest(step.id)):
                self.upgraded[step.id] = earlier
                return earlier
        return ""

    def _of_the_same_settings(self, step: Step) -> str:
        for record in self.history.with_the_settings_of(step):
            if Record.latest(step.id) and not has_record(record.step.id):
                continue  # the step has already begun under its new name
            is_released = v0_1.has_made(record, step, self.aliases.targets)
            if is_released and v0_1.is_current(step) and self._has_the_files(record, step):
                self.upgraded[step.id] = record.step.id
                return record.step.id
            is_alike = record.step.settings.get("source") == step.settings.get("source")
            if (
                is_alike
                and not has_record(step.id)
                and self.is_harmless
                and self.is_harmless(record)
            ):
                self.kept[step.id] = step, record
                return record.step.id
        return step.id

    def _has_the_files(self, record: Record, step: Step) -> bool:
        """Whether 0.1.0 made `record` from today's files, and read them as we do."""
        if step.kind == "packed":  # its fingerprint of ImageNet missed its content
            return last_change(step.source_paths["source"]) < record.started.timestamp()
        if step.kind != "folder":
            return record.step.settings.get("source") == step.settings.get("source")
        old, new = folder_of(record.step.id), folder_of(step.id)
        if not has_record(step.id):
            self.unread |= set() if has_failed(step) else {step.id}
            return False
        names = [result_of(step.id).name, *([PIXELS] if (new / PIXELS).exists() else [])]
        if is_same := filecmp.cmpfiles(old, new, names, shallow=False)[0] == names:
            self._side_files += [(new / name, old) for name in (COPIES, PATHS)]
        return is_same

    def rename_kept_file(self, old_key: str, key: str, train: str) -> None:
        """Gives an earlier release's declaration about a run file today's names for it."""
        for declaration in self.aliases.declarations:
            if old_key in declaration.steps:
                declaration.steps[key], self.has_renamed_files = train, True

    def save(self, reason: str = "") -> None:
        """Saves the aliases, so that they outlast edits of code that these steps don't use."""
        for file, folder in self._side_files:
            shutil.copy(file, folder)
        kept = {step_id: record.step.id for step_id, (_, record) in self.kept.items()}
        kept |= self.kept_files
        declare = partial(Declaration, day=date.today(), by_versions=True)
        new = [
            declare(reason="Upgraded", steps=self.upgraded, is_upgrade=True),
            declare(reason=reason, steps=kept),
        ]
        if self.upgraded or kept or self.has_renamed_files:
            self.aliases.declarations += [declaration for declaration in new if declaration.steps]
            self.aliases.save()
