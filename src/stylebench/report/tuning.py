"""What a grid's trials scored on the validation images, and what was chosen."""

from collections.abc import Iterable, Iterator

import pandas as pd

from stylebench.plan.plan import Plan, Run
from stylebench.plan.titles import chosen_point, trials_of
from stylebench.spec.tuning import point_text
from stylebench.store.record import Record, has_record

CHOSEN = "chosen on validation"


def label_of(plan: Plan, experiment: str, method: str) -> str:
    """Returns a method's name as a table shows it."""
    return method + f" ({CHOSEN})" * (method in plan.study.experiments[experiment].tuned)


def measure_of(plan: Plan, experiment: str) -> str:
    is_balanced = plan.study.experiments[experiment].data.has_unequal_classes
    return "balanced accuracy" if is_balanced else "top-1 accuracy"


def _decided(plan: Plan, experiments: Iterable[str]) -> Iterator[tuple[Run, Record]]:
    """Yields the first run of each method whose choice is made, with that choice's record."""
    names = set(experiments)
    for run in (r for r in plan.runs if r.experiment in names and r.seed == plan.study.seeds[0]):
        if (choice := plan.steps[run.train].inputs.get("choice")) and has_record(choice):
            yield run, Record.load(choice)


def trial_scores(plan: Plan, experiment: str) -> pd.DataFrame:
    """Returns a row for each trial, in the order of its grid."""
    rows = [
        (run.method, point_text(point), choice.stats[f"trial{n}"], point == chosen_point(plan, run))
        for run, choice in _decided(plan, [experiment])
        for n, (_, point, _) in enumerate(trials_of(plan, run))
    ]
    return pd.DataFrame(rows, columns=["method", "settings", "validation", "chosen"])


def choices_in(plan: Plan, experiments: Iterable[str]) -> str:
    """Returns sentences on each tuned method's settings, and on how many trials it had."""
    choices: dict[str, list[str]] = {}
    for run, choice in _decided(plan, experiments):
        data = plan.steps[plan.steps[choice.step.id].inputs["data"]]
        images = f"{Record.load(data.id).stats['val']:,} " if has_record(data.id) else ""
        source = "held-out training images" if data.settings["share"] else "images of val"
        how = f"by {measure_of(plan, run.experiment)} on {images}{source}, with one seed"
        name, point = plan.study.name_of(run.experiment, run.method), chosen_point(plan, run)
        trials = len(choice.step.settings["points"])
        choices.setdefault(how, []).append(f"{name} {point_text(point)} (of {trials} trials)")
    return " ".join(f"Chosen {how}: {'; '.join(own)}." for how, own in choices.items())
