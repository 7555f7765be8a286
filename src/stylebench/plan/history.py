"""Holds a plan's steps against those in the store: why one is due, and which could stand in."""

from functools import cached_property

from stylebench.plan.failures import failure_in
from stylebench.plan.fingerprints import module_digests
from stylebench.plan.layout import LOG, folder_of
from stylebench.plan.recipes import differences
from stylebench.plan.record import Record, has_record, is_finished, stored_steps
from stylebench.plan.steps import Plan, Step

NEW = "never run"


def _keyed(step: Step) -> dict[str, object]:
    """Its settings, with a method's parts by name."""
    settings = dict(step.settings)
    return settings | dict(settings.pop("parts", ()))


class History:
    @cached_property
    def _records(self) -> dict[str, Record]:
        return {step: record for step in stored_steps() if (record := Record.latest(step))}

    def _alike(self, step: Step) -> list[Record]:
        """Newest first."""
        found = (r for r in self._records.values() if r.step.kind == step.kind)
        alike = (r for r in found if r.step.label == step.label and r.step.id != step.id)
        return sorted(alike, key=lambda record: record.started, reverse=True)

    def stand_in(self, step: Step) -> str | None:
        """A step that differs from `step` in its code alone: a finished one, else a begun one."""
        same = (step.settings, step.inputs)
        ids = [r.step.id for r in self._alike(step) if (r.step.settings, r.step.inputs) == same]
        return next(filter(has_record, ids), ids[0] if ids else None)

    def why_due(self, plan: Plan, step: Step) -> str:
        if step.id in self._records and not is_finished(step):
            if failure_in(folder_of(step.id) / LOG):
                return "failed"
            return "its run was deleted" if has_record(step.id) else "running or interrupted"
        # The plan's other steps are this one's siblings, and not its earlier selves.
        earlier = [record for record in self._alike(step) if record.step.id not in plan.steps]
        options = [self._changes(plan, step, record) for record in earlier]
        nearest = min(options, key=len, default=None)
        return f"changed: {', '.join(nearest)}" if nearest else NEW

    def _changes(self, plan: Plan, step: Step, earlier: Record | None) -> list[str]:
        if earlier is None:
            return [step.kind]
        keys = differences(_keyed(step), _keyed(earlier.step))
        changes = [f"the files of {step.label}" if key == "source" else key for key in keys]
        if step.code != earlier.step.code:
            modules = differences(module_digests(step.modules), earlier.modules)
            changes += [f"the code of {module}" for module in modules]
        for name, source in step.inputs.items():
            if source != (before := earlier.step.inputs.get(name, "")):
                changes += self._changes(plan, plan.steps[source], self._records.get(before))
        return list(dict.fromkeys(changes))
