"""What logs and MLflow call a run: the user's name for its method, and its settings."""

from collections.abc import Iterator
from typing import NamedTuple

from stylebench.plan.plan import Plan, Run
from stylebench.spec.tuning import Point, point_text
from stylebench.store.step import Step


class Trial(NamedTuple):
    """One point of a method's grid, trained without the validation images."""

    run: Run  # the first of those that wait for it
    point: Point
    train: str


def trials_of(plan: Plan, run: Run) -> Iterator[Trial]:
    if choice := plan.steps[run.train].inputs.get("choice"):
        step = plan.steps[choice]
        for number, point in enumerate(step.settings["points"]):
            yield Trial(run, point, step.inputs[f"trial{number}"])


def all_trials(plan: Plan) -> list[Trial]:
    found: dict[tuple[str, str, str], Trial] = {}
    for trial in (trial for run in plan.runs for trial in trials_of(plan, run)):
        found.setdefault((trial.run.experiment, trial.run.method, trial.train), trial)
    return list(found.values())


def chosen_point(plan: Plan, run: Run) -> Point:
    """Returns a tuned run's values from its grid; none before they are chosen."""
    chosen = plan.chosen_for(plan.steps[run.train])
    return {} if chosen is None else list(trials_of(plan, run))[chosen].point


def settings_text(plan: Plan, run: Run, point: Point | None = None) -> str:
    """Returns a text such as ` (p=0.3)`, of what the study file gives and what was chosen."""
    method = plan.study.experiments[run.experiment].methods.get(run.method)
    text = point_text((method.typed if method else {}) | (point or chosen_point(plan, run)))
    return f" ({text})" if text else ""


def title_of(plan: Plan, step: Step) -> str:
    """Returns a text such as `train stda (p=0.3) seed 0`. A shared step goes by its label."""

    def method_of(run: Run) -> str:
        return plan.study.name_of(run.experiment, run.method)

    for run in plan.runs:
        if step.id in run.steps.values():
            return f"{step.kind} {method_of(run)}{settings_text(plan, run)} seed {run.seed}"
        if step.id == plan.steps[run.train].inputs.get("choice"):
            return f"choice for {method_of(run)}"
    for run, point, train in all_trials(plan):
        if step.id == train:
            return f"trial {method_of(run)}{settings_text(plan, run, point)}"
    return f"{step.kind} {step.label}"
