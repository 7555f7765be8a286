"""Holds a plan's steps against those in the store: why one is due, and which could stand in."""

from functools import cached_property
from pathlib import Path

from stylebench.errors import Damaged
from stylebench.plan.plan import Plan
from stylebench.plan.recipes import differences
from stylebench.store.failures import failure_in
from stylebench.store.fingerprints import module_digests
from stylebench.store.layout import LOG, folder_of
from stylebench.store.record import Record, has_record, is_finished, stored_steps
from stylebench.store.step import Step, steps_in

NEW = "never run"
CODE, MOST_MODULES_NAMED = "the code of ", 5


def _keyed(step: Step) -> dict[str, object]:
    """Its settings, with a method's parts by name."""
    settings = dict(step.settings)
    return settings | dict(settings.pop("parts", ()))


def changed_modules(step: Step, earlier: Record) -> list[str]:
    return differences(module_digests(step.modules), earlier.modules)


def steps_before_the_change(plan: Plan) -> list[Step]:
    """Those of the study's last start with other code. Older ones may predate a real fix."""
    now = {tuple(step.modules): step.code for step in plan.steps.values()}
    starts = plan.starts.read_text(errors="replace").split() if plan.starts.is_file() else []
    for snapshot in map(Path, reversed(starts)):
        if not snapshot.is_file():
            raise Damaged(f"{plan.starts} is damaged: it names {snapshot}. Delete that line.")
        steps = steps_in(snapshot)
        if any(now.get(tuple(step.modules), step.code) != step.code for step in steps):
            return steps
    return []


class History:
    @cached_property
    def _records(self) -> dict[str, Record]:
        return {step: record for step in stored_steps() if (record := Record.latest(step))}

    def _alike(self, step: Step) -> list[Record]:
        """Newest first."""
        found = (r for r in self._records.values() if r.step.kind == step.kind)
        alike = (r for r in found if r.step.label == step.label and r.step.id != step.id)
        return sorted(alike, key=lambda record: record.started, reverse=True)

    def why_due(self, plan: Plan, step: Step) -> str:
        if step.id in self._records and not is_finished(step):
            if failure_in(folder_of(step.id) / LOG):
                return "failed or stopped"
            return "its run was deleted" if has_record(step.id) else "running or interrupted"
        # The plan's other steps are this one's siblings, and not its earlier selves.
        earlier = [record for record in self._alike(step) if record.step.id not in plan.steps]
        options = [self._changes(plan, step, record) for record in earlier]
        nearest = min(options, key=len, default=None)
        if not nearest:
            return NEW
        code = [change for change in nearest if change.startswith(CODE)]
        if len(code) > MOST_MODULES_NAMED:
            nearest = [*(change for change in nearest if change not in code), f"{CODE}many modules"]
        return f"changed: {', '.join(nearest)}"

    def _changes(self, plan: Plan, step: Step, earlier: Record | None) -> list[str]:
        if earlier is None:
            return [step.kind]
        keys = differences(_keyed(step), _keyed(earlier.step))
        changes = [f"the files of {step.label}" if key == "source" else key for key in keys]
        if step.code != earlier.step.code:
            changes += [CODE + module for module in changed_modules(step, earlier)]
        for name, source in step.inputs.items():
            if source != (before := earlier.step.inputs.get(name, "")):
                changes += self._changes(plan, plan.steps[source], self._records.get(before))
        return list(dict.fromkeys(changes))
