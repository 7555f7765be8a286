"""Copies finished runs to MLflow. Jobs write plain files, and this is the one writer."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

# MLflow reads this as it is imported.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag

STEP_TAG = "stylebench.step"
METHOD_TAG = "stylebench.method"


@dataclass(frozen=True)
class TrackedRun:
    step: str
    method: str
    seed: int
    started: float
    seconds: float
    settings: dict[str, Any]
    tags: dict[str, str]
    values: list[tuple[str, int, float]]  # key, epoch, value


def sync(database: Path, experiment: str, runs: list[TrackedRun]) -> None:
    """Syncing again adds only what is new: MLflow would keep a repeated value twice."""
    client = MlflowClient(f"sqlite:///{database.resolve()}")
    experiment_id = _experiment_id(client, experiment, database.resolve().with_name("artifacts"))
    known = {
        (run.data.tags.get(STEP_TAG), run.data.tags.get(METHOD_TAG)): run.info.run_id
        for run in client.search_runs([experiment_id], max_results=50_000)
    }
    for run in runs:
        run_id = known.get((run.step, run.method)) or _create(client, experiment_id, run)
        flat = pd.json_normalize(run.settings).to_dict("records")[0]
        client.log_batch(
            run_id,
            metrics=_new_values(client, run_id, run),
            params=[Param(str(key), str(value)) for key, value in flat.items()],
            tags=[RunTag(key, value) for key, value in run.tags.items()],
        )
        client.set_terminated(run_id, end_time=_milliseconds(run.started + run.seconds))


def _experiment_id(client: MlflowClient, name: str, artifacts: Path) -> str:
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        return client.create_experiment(name, artifacts.as_uri())
    # A deleted experiment keeps its name and refuses new runs.
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


def _create(client: MlflowClient, experiment_id: str, run: TrackedRun) -> str:
    tags = {STEP_TAG: run.step, METHOD_TAG: run.method}
    name = f"{run.method}-seed{run.seed}"
    return str(client.create_run(experiment_id, _milliseconds(run.started), tags, name).info.run_id)


def _new_values(client: MlflowClient, run_id: str, run: TrackedRun) -> list[Metric]:
    history = [
        metric
        for key in client.get_run(run_id).data.metrics
        for metric in client.get_metric_history(run_id, key)
    ]
    latest = {(m.key, m.step): m.value for m in sorted(history, key=lambda m: m.timestamp)}
    now = _milliseconds(time.time())
    return [
        Metric(key, value, now, epoch)
        for key, epoch, value in run.values
        if latest.get((key, epoch)) != value
    ]


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
