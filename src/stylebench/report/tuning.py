"""What a grid's trials scored on the validation images, and what was chosen."""

import math
from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from stylebench.plan.plan import Plan, Run
from stylebench.plan.titles import chosen_point, trials_of
from stylebench.spec.tuning import point_text

CHOSEN = "chosen on validation"


def label_of(plan: Plan, experiment: str, method: str) -> str:
    """Returns a method's name as a table shows it."""
    return f"{method} ({CHOSEN})" if method in plan.study.experiments[experiment].tuned else method


def measure_of(plan: Plan, experiment: str) -> str:
    is_balanced = plan.study.experiments[experiment].data.has_unequal_classes
    return "balanced accuracy" if is_balanced else "top-1 accuracy"


def _decided(plan: Plan, experiments: Iterable[str]) -> list[list[Run]]:
    """Returns, for each tuned method, the runs whose choice is made."""
    names, found = set(experiments), defaultdict(list)
    for run in (run for run in plan.runs if run.experiment in names):
        if (choice := plan.steps[run.train].inputs.get("choice")) and plan.has_provenance(choice):
            found[run.experiment, run.method].append(run)
    return list(found.values())


def trial_scores(plan: Plan, experiment: str) -> pd.DataFrame:
    """Returns a row for each trial, in the order of its grid. One that diverged scores NaN."""
    rows = []
    for run, *_ in _decided(plan, [experiment]):
        scores = plan.provenance(plan.steps[run.train].inputs["choice"]).stats
        chosen = chosen_point(plan, run)
        for n, (_, point, _) in enumerate(trials_of(plan, run)):
            score = scores.get(f"trial{n}", math.nan)
            rows.append((run.method, point_text(point), score, point == chosen))
    return pd.DataFrame(rows, columns=["method", "settings", "validation", "chosen"])


def choices_in(plan: Plan, experiments: Iterable[str]) -> str:
    """Returns sentences on each tuned method's settings, and on how many trials it had."""
    choices = defaultdict(list)
    for runs in _decided(plan, experiments):
        run, choice = runs[0], plan.steps[plan.steps[runs[0].train].inputs["choice"]]
        how = f"by {measure_of(plan, run.experiment)} on {_images(plan, choice.inputs['data'])}"
        name, trials = plan.study.name_of(run.experiment, run.method), choice.settings["points"]
        choices[how].append(f"{name} {_values(plan, runs)} (of {len(trials)} trials)")
    return " ".join(
        f"Chosen {how}, with one seed: {'; '.join(own)}." for how, own in choices.items()
    )


def _images(plan: Plan, validation: str) -> str:
    if not plan.has_provenance(validation):
        return "validation images"
    stats = plan.provenance(validation).stats
    return (
        f"{stats['val']:,} {'held-out training images' if stats['held_out'] else 'images of val'}"
    )


def _values(plan: Plan, runs: list[Run]) -> str:
    """Returns the chosen values. Each machine makes its own trials, and may choose otherwise."""
    seeds = defaultdict(list)
    for run in runs:
        seeds[point_text(chosen_point(plan, run))].append(str(run.seed))
    if len(seeds) == 1:
        return next(iter(seeds))
    return " but ".join(f"{text} for seed {', '.join(own)}" for text, own in seeds.items())
