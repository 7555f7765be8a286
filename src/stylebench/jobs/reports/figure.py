"""Draws one declared figure."""

from importlib import import_module

from stylebench.jobs.drawings.scene import Scene
from stylebench.jobs.reports.wording import scale_of, sources_of
from stylebench.plan import outputs
from stylebench.plan.steps import Plan
from stylebench.report.pictures import captioned
from stylebench.report.typesetting import DPI
from stylebench.spec.declarations import DRAWINGS


def run(plan: Plan, name: str) -> None:
    settings, drawn = plan.study.figures[name], plan.figures[name]
    module = import_module(f"stylebench.jobs.drawings.{DRAWINGS[settings.draw].module}")
    scene = Scene(plan, drawn, settings.measures(drawn.experiment))
    experiments = [drawn.experiment, *(measure.experiment for measure in scene.runs.values())]
    caption = f"{scale_of(plan, experiments)} {sources_of(plan, drawn.steps)}"
    figure = captioned(getattr(module, settings.draw)(scene), settings.title, caption)
    figure.savefig(outputs.figure(plan, name), dpi=DPI)
