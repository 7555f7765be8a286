"""Draws one declared figure."""

from importlib import import_module

from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.report.captions import scale_of, sources_of
from stylebench.report.figures.context import FigureContext
from stylebench.report.pictures import captioned
from stylebench.report.typesetting import DPI
from stylebench.spec.declarations import DRAWINGS


def run(plan: Plan, name: str) -> None:
    settings, drawn = plan.study.figures[name], plan.figures[name]
    module = import_module(f"stylebench.report.figures.{DRAWINGS[settings.draw].module}")
    context = FigureContext(plan, drawn, settings.measures(drawn.experiment))
    experiments = [drawn.experiment, *(measure.experiment for measure in context.runs.values())]
    caption = f"{scale_of(plan, experiments)} {sources_of(plan, drawn.steps)}"
    figure = captioned(getattr(module, settings.draw)(context), settings.title, caption)
    figure.savefig(outputs.figure(plan, name), dpi=DPI)
