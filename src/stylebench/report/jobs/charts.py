"""Draws the standard charts."""

from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.report import breakdowns, charts
from stylebench.report.captions import standard_caption
from stylebench.report.jobs.tidy import classes_of, read_tidy, summary_of
from stylebench.report.scores import Scores
from stylebench.report.typesetting import DPI


def run(plan: Plan) -> None:
    caption, metrics = standard_caption(plan), read_tidy(plan, "metrics")
    scores = Scores(plan)
    figures = {
        "curves": charts.learning_curves(read_tidy(plan, "curves"), caption),
        "fgsm": charts.fgsm_curves(metrics, caption),
        "cost": breakdowns.cost_chart(
            summary_of(scores, ["top1"]), read_tidy(plan, "costs"), caption
        ),
        "classes": breakdowns.classes_chart(classes_of(scores), caption),
        "fusion": charts.fusion_sweep(read_tidy(plan, "sweep"), caption),
    }
    for name, figure in figures.items():
        figure.savefig(outputs.figure(plan, name), dpi=DPI)
