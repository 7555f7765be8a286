"""Writes each figure: as PNG with its title and caption, or for a paper without them."""

from importlib import import_module

from matplotlib.figure import Figure

from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.report.captions import scale_of, sources_of
from stylebench.report.figures.context import FigureContext
from stylebench.report.figures.layout import DPI, captioned
from stylebench.report.figures.samples import sample_figures
from stylebench.report.figures.standard import standard_charts
from stylebench.report.scores import Scores
from stylebench.spec.declarations import DRAWINGS, MAIN

# For the photographs within a PDF or SVG.
PRINT_DPI = 300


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
        figure = standard_charts(Scores(plan), experiment or MAIN, standard)[standard]
    else:
        figure = sample_figures(plan, experiment or MAIN)[standard]
    figure.suptitle("")
    figure.savefig(outputs.figure(plan, name, form), dpi=PRINT_DPI, bbox_inches="tight")


def _declared(plan: Plan, name: str) -> tuple[Figure, str]:
    """Returns a declared figure, and the caption that belongs to it."""
    settings, inputs = plan.study.figures[name], plan.figures[name]
    module = import_module(f"stylebench.report.figures.{DRAWINGS[settings.draw].module}")
    context = FigureContext(plan, inputs, settings.measures(inputs.experiment))
    experiments = [inputs.experiment, *(measure.experiment for measure in context.runs.values())]
    caption = f"{scale_of(plan, experiments)} {sources_of(plan, inputs.steps)}"
    return getattr(module, settings.draw)(context), caption
