"""Each method across a study's experiments: on the split that stands for each, and on average."""

from stylebench.plan.plan import Plan
from stylebench.report.scores import Scores
from stylebench.report.stats import Outcomes, equally_weighted
from stylebench.report.tuning import label_of
from stylebench.spec.declarations import Measure
from stylebench.spec.study import Study


def headline_measures(study: Study) -> dict[str, dict[str, Measure]]:
    """Returns each method's measure in each experiment that has the method."""
    measures: dict[str, dict[str, Measure]] = {}
    for name, experiment in study.standard.items():
        for method in experiment.methods:
            measure = Measure(name, method, "top1", experiment.data.headline_split)
            measures.setdefault(method, {})[name] = measure
    return measures


def overall_labels(plan: Plan) -> dict[str, str]:
    """Returns each method's label, which says if any experiment chose its settings."""
    return {
        method: max((label_of(plan, name, method) for name in own), key=len)
        for method, own in headline_measures(plan.study).items()
    }


def mean_outcomes(scores: Scores) -> dict[str, Outcomes]:
    """Returns the mean over all experiments, for the methods that have finished it.

    Experiments that share test images have no mean: its interval would count those twice.
    """
    study = scores.plan.study
    data = [experiment.data for experiment in study.standard.values()]
    tested = [
        (one.name, one.folder, split) for one in data for split in one.named_tests or ["test"]
    ]
    means = {
        method: equally_weighted(list(map(scores.outcomes, own.values()))).dropna(axis="columns")
        for method, own in headline_measures(study).items()
        if len(own) == len(data) and len(set(tested)) == len(tested)
    }
    return {method: outcomes for method, outcomes in means.items() if not outcomes.empty}
