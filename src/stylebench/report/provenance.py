"""What made a study's results: each run's settings, and the jobs' hardware, time and versions."""

from functools import cache
from typing import Any

from stylebench.plan.plan import Plan, Run
from stylebench.store.layout import result_of
from stylebench.store.record import CHECKSUMMED, Provenance, checksum_of, has_record, stamp_of
from stylebench.store.step import Step


def settings_of(plan: Plan, run: Run) -> dict[str, Any]:
    """Return a run's training settings, with those of its inputs, such as the decoder."""
    settings = dict(plan.settings_of(plan.steps[run.train]))
    settings["parts"] = dict(settings["parts"])
    inputs = {name: plan.steps[step] for name, step in plan.steps[run.train].inputs.items()}
    inputs.pop("choice", None)
    if "stylizer" in inputs:
        if inputs["stylizer"].kind == "student":
            inputs["student"] = inputs["stylizer"]
            inputs["stylizer"] = plan.steps[inputs["student"].inputs["teacher"]]
        parts = inputs["stylizer"].inputs
        inputs |= {name: plan.steps[parts[name]] for name in ("encoder", "decoder")}
    for name, step in inputs.items():
        given = dict(step.settings)
        settings[name] = {**given.pop(name, {}), **given}
    return settings


def input_checksums(plan: Plan, step: Step) -> dict[str, str]:
    """Return the checksums of the data and the stylizer that a finished step read.

    A record of the first release has none, so those of the store's present files stand in.
    """
    if (noted := plan.provenance(step.id).input_checksums) or step.is_imported:
        return noted
    sources = {role: step.inputs[role] for role in CHECKSUMMED if role in step.inputs}
    present = {role: s for role, s in sources.items() if has_record(s) and result_of(s).is_file()}
    return {role: _checksum(s, stamp_of(s)) for role, s in present.items()}


@cache
def _checksum(step_id: str, stamp: str) -> str:
    return checksum_of(step_id)


def finished_records(plan: Plan) -> list[Provenance]:
    return [plan.provenance(step) for step in plan.steps if plan.has_provenance(step)]


def total_minutes(records: list[Provenance]) -> float:
    return sum(record.seconds for record in records) / 60


def library_versions(records: list[Provenance]) -> str:
    found = {
        f"{name} {version}" for record in records for name, version in record.libraries.items()
    }
    return ", ".join(sorted(found))
