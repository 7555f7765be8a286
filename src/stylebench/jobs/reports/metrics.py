"""Writes every finished run's metrics, curves and fusion sweep as tidy tables."""

import pandas as pd

from stylebench.jobs.reports.scores import Row, Scores, curves_of
from stylebench.plan.record import has_record
from stylebench.plan.steps import Plan

WHO = ["dataset", "model", "method", "seed"]
COLUMNS = {
    "metrics": [*WHO, "split", "metric", "value", "epsilon", "rounds"],
    "curves": [*WHO, "epoch", "split", "metric", "value"],
    "sweep": [*WHO, "split", "rounds", "beta", "value"],
}


def run(plan: Plan) -> None:
    scores, study = Scores(plan), plan.study
    files: dict[str, list[Row]] = {name: [] for name in COLUMNS}
    for one in plan.runs:
        experiment = study.experiments[one.experiment]
        who = {"dataset": experiment.data.name, "model": experiment.model.name, **dict(one)}
        files["metrics"] += [who | row for row in scores.accuracies(one)]
        files["curves"] += [who | row for row in curves_of(one) if has_record(one.train)]
        if "fusion" in one.steps:
            files["sweep"] += [who | row for row in scores.rows(one, "fusion").sweep]
    for name, rows in files.items():
        frame = pd.DataFrame(rows, columns=COLUMNS[name] + ([] if study.main else ["experiment"]))
        frame.to_csv(plan.results / f"{name}.csv", index=False, float_format="%.8g")
