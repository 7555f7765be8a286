"""Writes the standard charts, and the figures that a study declares."""

from collections.abc import Callable
from importlib import import_module

from matplotlib.figure import Figure

from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.report.captions import scale_of, sources_of, standard_caption
from stylebench.report.figures import charts
from stylebench.report.figures.context import FigureContext
from stylebench.report.figures.layout import DPI, captioned
from stylebench.report.metrics import accuracy_and_cost, class_gains, tidy
from stylebench.report.scores import Scores
from stylebench.spec.declarations import DRAWINGS


def write_charts(plan: Plan) -> None:
    scores, caption = Scores(plan), standard_caption(plan)
    figures: dict[str, Callable[[], Figure]] = {
        # First, since it is the one that explains a study with no finished run.
        "cost": lambda: charts.cost_chart(accuracy_and_cost(scores), caption),
        "curves": lambda: charts.learning_curves(tidy(scores, "curves"), caption),
        "fgsm": lambda: charts.fgsm_curves(tidy(scores, "metrics"), caption),
        "classes": lambda: charts.classes_chart(class_gains(scores), caption),
        "fusion": lambda: charts.fusion_sweep(tidy(scores, "sweep"), caption),
    }
    for name in (name for name in figures if name in plan.study.charts):
        figures[name]().savefig(outputs.figure(plan, name), dpi=DPI)


def write_declared_figure(plan: Plan, name: str) -> None:
    settings, inputs = plan.study.figures[name], plan.figures[name]
    module = import_module(f"stylebench.report.figures.{DRAWINGS[settings.draw].module}")
    context = FigureContext(plan, inputs, settings.measures(inputs.experiment))
    experiments = [inputs.experiment, *(measure.experiment for measure in context.runs.values())]
    caption = f"{scale_of(plan, experiments)} {sources_of(plan, inputs.steps)}"
    figure = captioned(getattr(module, settings.draw)(context), settings.title, caption)
    figure.savefig(outputs.figure(plan, name), dpi=DPI)
