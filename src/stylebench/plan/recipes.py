"""Whether a measure comes from a recipe as it was published."""

from typing import Any

from stylebench.spec.declarations import Measure
from stylebench.spec.evaluations import STYLED
from stylebench.spec.experiment import Experiment
from stylebench.spec.study import Study
from stylebench.store.history import differences

# Where weights and images come from is stated with the results; the rest changes no recipe.
FREE = {
    "style.encoder.weights",
    "style.judge",
    "style.adain",
    "style.weights",
    "style.images",
    "style.out_of_data",
    "style.precision",
    "style.distances.precision",
    "style.distances.file",
    "training.precision",
    "training.compile",
}


def departures(study: Study, measure: Measure, uses_style: bool) -> list[str] | None:
    """The settings of `measure` that are not the published ones; None if it has no recipe."""
    recipe = study.recipes.get(measure.experiment)
    if recipe is None or measure.method not in recipe.methods:
        return None

    def relevant(experiment: Experiment) -> dict[str, Any]:
        parts: dict[str, Any] = dict.fromkeys(["data", "model", "training", "tuning"], True)
        parts |= {"methods": {measure.method}, "style": uses_style}
        parts |= {"styled_tests": measure.metric.startswith(STYLED)}
        parts |= {"fgsm": {"authors_scale"}}
        return experiment.model_dump(include={key: part for key, part in parts.items() if part})

    found = differences(relevant(study.experiments[measure.experiment]), relevant(recipe))
    return [key for key in found if key not in FREE and not key.endswith(".typed")]
