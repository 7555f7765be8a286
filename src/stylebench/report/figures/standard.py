"""The charts that every study has. They come from the metrics alone, and need no torch."""

from collections.abc import Callable

from matplotlib.figure import Figure

from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.report.captions import standard_caption
from stylebench.report.figures import charts
from stylebench.report.figures.layout import DPI
from stylebench.report.metrics import accuracy_and_cost, class_gains, tidy
from stylebench.report.scores import Scores
from stylebench.report.tuning import measure_of, trial_scores
from stylebench.spec.study import STANDARD_CHARTS


def write_charts(plan: Plan) -> None:
    scores = Scores(plan)
    for experiment in plan.standard:
        for name, figure in standard_charts(scores, experiment).items():
            figure.savefig(outputs.figure(plan, plan.study.name_of(experiment, name)), dpi=DPI)


def standard_charts(scores: Scores, experiment: str, *only: str) -> dict[str, Figure]:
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
