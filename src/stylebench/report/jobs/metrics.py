"""Writes every finished run's metrics, curves, fusion sweep, classes and cost as tidy tables."""

import pandas as pd

from stylebench.plan import outputs
from stylebench.plan.plan import Plan, Run
from stylebench.report.markup import csv_text
from stylebench.report.scores import Row, Scores, curves_of
from stylebench.store.record import Record, has_record

WHO = ["dataset", "model", "method", "seed"]
COLUMNS = {
    "metrics": [*WHO, "split", "metric", "value", "epsilon", "rounds"],
    "curves": [*WHO, "epoch", "split", "metric", "value"],
    "sweep": [*WHO, "split", "rounds", "beta", "value"],
    "classes": [*WHO, "split", "class", "images", "value"],
    "costs": [*WHO, "train_seconds", "shared_seconds"],
}


def run(plan: Plan) -> None:
    scores, study = Scores(plan), plan.study
    files: dict[str, list[Row]] = {name: [] for name in COLUMNS}
    for one in plan.runs:
        experiment = study.experiments[one.experiment]
        who = {"dataset": experiment.data.title, "model": experiment.model.name, **dict(one)}
        files["metrics"] += [who | row for row in scores.accuracies(one)]
        files["classes"] += [who | row for row in scores.by_class(one)]
        if has_record(one.train):
            files["curves"] += [who | row for row in curves_of(one)]
            files["costs"] += [who | _cost(plan, one)]
        if "fusion" in one.steps:
            files["sweep"] += [who | row for row in scores.rows(one, "fusion").sweep]
    frames = {
        name: pd.DataFrame(rows, columns=COLUMNS[name] + ([] if study.main else ["experiment"]))
        for name, rows in files.items()
    }
    frames["skipped"] = pd.DataFrame(outputs.skipped_images(plan), columns=["path", "reason"])
    for path in outputs.metrics(plan):
        path.write_text(csv_text(frames[path.stem], "%.8g"), encoding="utf-8")


def _cost(plan: Plan, one: Run) -> Row:
    """Shared are the steps that it waits for, less the data, which the baseline needs too."""
    own = {one.train, plan.steps[one.train].inputs["data"]}
    shared = [s.id for s in plan.lineage([one.train]) if s.id not in own and has_record(s.id)]
    return {
        "train_seconds": round(Record.load(one.train).seconds, 2),
        "shared_seconds": round(sum(Record.load(step).seconds for step in shared), 2),
    }
