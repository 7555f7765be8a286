"""Puts every run of the study into MLflow."""

import pandas as pd
from filelock import FileLock

from stylebench.jobs.results import read_tidy
from stylebench.plan.outputs import MLFLOW_DATABASE
from stylebench.plan.record import Record
from stylebench.plan.steps import Plan, Run
from stylebench.report.tracking import TrackedRun, sync


def run(plan: Plan) -> None:
    curves, finals = read_tidy(plan, "curves"), read_tidy(plan, "metrics")
    values = pd.concat(
        [
            curves.assign(key="curve/" + curves["split"] + "/" + curves["metric"]),
            finals.assign(key=finals["split"] + "/" + finals["metric"]),
        ]
    ).fillna({"epoch": plan.study.training.epochs})
    runs = [_tracked(plan, one, values.astype({"epoch": int})) for one in plan.runs]
    MLFLOW_DATABASE.parent.mkdir(parents=True, exist_ok=True)
    # Studies share the database, and two processes that create it at once can break it.
    with FileLock(MLFLOW_DATABASE.with_suffix(".lock")):
        sync(MLFLOW_DATABASE, plan.study.name, runs)


def _tracked(plan: Plan, one: Run, values: pd.DataFrame) -> TrackedRun:
    record = Record.load(one.train)
    own = values[(values["method"] == one.method) & (values["seed"] == one.seed)]
    settings = {**record.step.settings, "method": one.method}
    settings["transforms"] = dict(settings["transforms"])
    # The settings of the steps that it read, such as the decoder's, are the run's as well.
    for kind, step in record.step.inputs.items():
        given = dict(plan.steps[step].settings)
        settings[kind] = {**given.pop(kind), **given}
    return TrackedRun(
        step=one.train,
        method=one.method,
        seed=one.seed,
        started=record.started.timestamp(),
        seconds=record.seconds,
        settings=settings,
        tags={"hardware": record.hardware, **record.libraries},
        values=list(own[["key", "epoch", "value"]].itertuples(index=False, name=None)),
    )
