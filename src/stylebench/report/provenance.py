"""What made a study's results: each run's settings, and the jobs' hardware, time and versions."""

from typing import Any

from stylebench.plan.plan import Plan, Run
from stylebench.store.record import Record, has_record


def settings_of(plan: Plan, run: Run) -> dict[str, Any]:
    """Return a run's training settings, with those of its inputs, such as the decoder."""
    settings = dict(plan.steps[run.train].settings)
    settings["parts"] = dict(settings["parts"])
    inputs = {name: plan.steps[step] for name, step in plan.steps[run.train].inputs.items()}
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


def finished_records(plan: Plan) -> list[Record]:
    return [Record.load(step) for step in plan.steps if has_record(step)]


def total_minutes(records: list[Record]) -> float:
    return sum(record.seconds for record in records) / 60


def library_versions(records: list[Record]) -> str:
    found = {
        f"{name} {version}" for record in records for name, version in record.libraries.items()
    }
    return ", ".join(sorted(found))
