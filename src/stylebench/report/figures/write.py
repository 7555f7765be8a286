"""Writes each figure: as PNG with its title and caption, or for a paper without them."""

from collections.abc import Callable
from importlib import import_module

from matplotlib.figure import Figure

from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.report.captions import scale_of, sources_of, standard_caption
from stylebench.report.figures import charts
from stylebench.report.figures.context import FigureContext
from stylebench.report.figures.layout import DPI, captioned
from stylebench.report.figures.samples import sample_figures
from stylebench.report.metrics import accuracy_and_cost, class_gains, tidy
from stylebench.report.scores import Scores
from stylebench.report.tuning import measure_of, trial_scores
from stylebench.spec.declarations import DRAWINGS, MAIN
from stylebench.spec.study import STANDARD_CHARTS

# For the photographs within a PDF or SVG.
PRINT_DPI = 300


def write_charts(plan: Plan) -> None:
    scores = Scores(plan)
    for experiment in plan.standard:
        for name, figure in _charts(scores, experiment).items():
            figure.savefig(outputs.figure(plan, plan.study.name_of(experiment, name)), dpi=DPI)


def write_samples(plan: Plan, experiment: str) -> None:
    for name, figure in sample_figures(plan, experiment).items():
        figure.savefig(outputs.figure(plan, plan.study.name_of(experiment, name)), dpi=DPI)


def write_declared_figure(plan: Plan, name: str) -> None:
    figure, caption = _declared(plan, name)
    captioned(figure, plan.study.figures[name].title, caption)
    figure.savefig(outputs.figure(plan, name), dpi=DPI)


def write_vector_figure(plan: Plan, file: str) -> None:
    name, _, form = file.rpartition(".")
    experiment, _, standard = name.rpartition("/")
    if name in plan.figures:
        figure, _ = _declared(plan, name)
    elif standard in plan.study.charts_of(experiment or MAIN):
        figure = _charts(Scores(plan), experiment or MAIN, standard)[standard]
    else:
        figure = sample_figures(plan, experiment or MAIN)[standard]
    figure.suptitle("")
    figure.savefig(outputs.figure(plan, name, form), dpi=PRINT_DPI, bbox_inches="tight")


def _charts(scores: Scores, experiment: str, *only: str) -> dict[str, Figure]:
    plan, costs = scores.plan, accuracy_and_cost(scores, experiment)
    captions = {
        name: standard_caption(plan, [experiment], STANDARD_CHARTS.get(name, ["clean"]))
        for name in only or plan.study.charts_of(experiment)
    }
    if costs.empty:
        return {n: charts.panels(1, 1, f"No run is finished. {c}")[0] for n, c in captions.items()}
    measure = measure_of(plan, experiment)
    figures: dict[str, Callable[[str], Figure]] = {
        "cost": lambda c: charts.cost_chart(costs, c),
        "curves": lambda c: charts.learning_curves(tidy(scores, "curves", experiment), c),
        "fgsm": lambda c: charts.fgsm_curves(tidy(scores, "metrics", experiment), c),
        "classes": lambda c: charts.classes_chart(class_gains(scores, experiment), c),
        "fusion": lambda c: charts.fusion_sweep(tidy(scores, "sweep", experiment), c),
        "tuning": lambda c: charts.grid_chart(trial_scores(plan, experiment), measure, c),
    }
    return {name: figures[name](caption) for name, caption in captions.items()}


def _declared(plan: Plan, name: str) -> tuple[Figure, str]:
    """Returns a declared figure, and the caption that belongs to it."""
    settings, inputs = plan.study.figures[name], plan.figures[name]
    module = import_module(f"stylebench.report.figures.{DRAWINGS[settings.draw].module}")
    context = FigureContext(plan, inputs, settings.measures(inputs.experiment))
    experiments = [inputs.experiment, *(measure.experiment for measure in context.runs.values())]
    caption = f"{scale_of(plan, experiments)} {sources_of(plan, inputs.steps)}"
    return getattr(module, settings.draw)(context), caption
