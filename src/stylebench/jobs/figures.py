"""Draws the charts of the study's results."""

from stylebench.jobs.results import read_tidy, scale_of
from stylebench.plan.steps import Plan
from stylebench.report import charts


def run(plan: Plan) -> None:
    scale = scale_of(plan)
    figures = {
        "curves": charts.learning_curves(read_tidy(plan, "curves"), scale),
        "fgsm": charts.fgsm_curves(read_tidy(plan, "metrics"), scale),
        "fusion": charts.fusion_sweep(read_tidy(plan, "sweep"), scale),
    }
    for name, figure in figures.items():
        figure.savefig(plan.results / "figures" / f"{name}.png", dpi=110)
