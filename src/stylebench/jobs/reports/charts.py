"""Draws the standard charts."""

from stylebench.jobs.reports.tidy import read_tidy
from stylebench.jobs.reports.wording import standard_caption
from stylebench.plan import outputs
from stylebench.plan.steps import Plan
from stylebench.report import charts


def run(plan: Plan) -> None:
    caption = standard_caption(plan)
    figures = {
        "curves": charts.learning_curves(read_tidy(plan, "curves"), caption),
        "fgsm": charts.fgsm_curves(read_tidy(plan, "metrics"), caption),
        "fusion": charts.fusion_sweep(read_tidy(plan, "sweep"), caption),
    }
    for name, figure in figures.items():
        figure.savefig(outputs.figure(plan, name), dpi=charts.DPI)
