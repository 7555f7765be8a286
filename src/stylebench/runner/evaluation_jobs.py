"""Gathers a run's due evaluations into one job. Each stays a step, with its own name and record."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path

from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.runner.markers import marker_of
from stylebench.store.failures import has_failed
from stylebench.store.layout import STORE
from stylebench.store.step import Step

# A job's output, `<run>/<members>`, names its steps by their numbers among the run's evaluations.
# So a Slurm job that parses the workflow days later finds the same ones.
JOBS = STORE / "evaluations"


def evaluations_by_run(plan: Plan) -> dict[str, list[Step]]:
    """Returns each run's evaluation steps, by the name of its training's folder."""
    found: dict[str, list[Step]] = defaultdict(list)
    for step_id in sorted({step for run in plan.runs for step in run.steps.values()}):
        if train := plan.steps[step_id].inputs.get("train"):
            found[train.partition("/")[2]].append(plan.steps[step_id])
    return found


def members_of(evaluations: Sequence[Step], members: str) -> list[Step]:
    return [evaluations[int(number)] for number in members.split("+")]


def evaluation_jobs(
    plan: Plan, targets: Iterable[str], kinds: Container[str], is_due: Callable[[str], bool]
) -> dict[str, Path]:
    """For each due evaluation, the output of the job that makes it.

    A job waits for the inputs of all its steps. So it leaves out those that Snakemake's `targets`
    don't read, those of other `kinds`, and those that wait for a step which failed.
    """
    wanted, held_up = _read_by(plan, targets), _held_up(plan)
    jobs: dict[str, Path] = {}
    for run, steps in evaluations_by_run(plan).items():
        groups: dict[tuple[bool, bool], list[int]] = defaultdict(list)
        for number, step in enumerate(steps):
            if is_due(step.id):
                groups[step.id in wanted and step.kind in kinds, step.id in held_up].append(number)
        for numbers in groups.values():
            output = JOBS / run / "+".join(map(str, numbers))
            jobs |= {steps[number].id: output for number in numbers}
    return jobs


def waited_in_vain(plan: Plan, jobs: dict[str, Path]) -> str:
    """Returns a sentence on evaluations that only another's failed input kept back."""
    held_up = _held_up(plan)
    stopped = {job for step, job in jobs.items() if step in held_up}
    count = sum(job in stopped and step not in held_up for step, job in jobs.items())
    sentence = f"{count} evaluation(s) shared a job with one that needs a failed step."
    return f"\n{sentence} Start again to make them without it." if count else ""


def _held_up(plan: Plan) -> set[str]:
    """The steps that wait for one which failed."""
    found: set[str] = set()
    for step in plan.steps.values():  # inputs come first
        if any(s in found or has_failed(plan.steps[s]) for s in step.inputs.values()):
            found.add(step.id)
    return found


def _read_by(plan: Plan, targets: Iterable[str]) -> set[str]:
    """The steps behind the files that were asked for. A rule's name, or none, stands for all."""
    reads: dict[Path, Sequence[str]] = {marker_of(step): [step] for step in plan.steps}
    reads |= outputs.drawn_from(plan)
    for name, table in plan.study.tables.items():
        reads |= dict.fromkeys(outputs.table(plan, name), plan.steps_for(table.measures()))
    # A PDF or SVG is drawn after its PNG.
    paths = (Path(re.sub(r"\.(pdf|svg)$", ".png", str(target))) for target in targets)
    asked = [reads.get(path, plan.steps) for path in paths]
    return set().union(*asked or [plan.steps])
