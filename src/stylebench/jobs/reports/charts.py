"""Draws the standard charts."""

from stylebench.jobs.reports.tidy import read_tidy
from stylebench.jobs.reports.wording import standard_caption
from stylebench.plan import outputs
from stylebench.plan.steps import Plan
from stylebench.report import breakdowns, charts
from stylebench.report.summary import summarise
from stylebench.report.typesetting import DPI


def run(plan: Plan) -> None:
    caption, metrics = standard_caption(plan), read_tidy(plan, "metrics")
    figures = {
        "curves": charts.learning_curves(read_tidy(plan, "curves"), caption),
        "fgsm": charts.fgsm_curves(metrics, caption),
        "cost": breakdowns.cost_chart(summarise(metrics), read_tidy(plan, "costs"), caption),
        "classes": breakdowns.classes_chart(read_tidy(plan, "classes"), caption),
        "fusion": charts.fusion_sweep(read_tidy(plan, "sweep"), caption),
    }
    for name, figure in figures.items():
        figure.savefig(outputs.figure(plan, name), dpi=DPI)
