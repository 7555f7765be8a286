"""Copies runs to MLflow. Syncing again adds only what is new."""

import logging
import os
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from sqlalchemy import URL

# MLflow reads the first as it is imported. By default, one call to a server that is down blocks
# for four minutes.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "4")
# It would print each run's address, with the credentials in it.
os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"

from mlflow import MlflowClient
from mlflow.entities import Experiment, Metric, Param, Run, RunTag
from mlflow.store.db import utils as database_utils

# For a database that is down, its ten attempts take 100 s.
database_utils.MAX_RETRY_COUNT = 1

IDENTITY_TAG = "stylebench.identity"
# A digest of all that was synced. It is set last, so a sync that was cut short is done again.
STATE_TAG = "stylebench.state"
# Without it MLflow opens an experiment on the traces of language models.
TRAINING_VIEW = {"mlflow.experimentKind": "custom_model_development"}

logging.getLogger("mlflow").setLevel(logging.ERROR)


@dataclass(frozen=True)
class TrackedRun:
    name: str
    status: str  # RUNNING, FINISHED, FAILED or KILLED
    started: float
    seconds: float
    settings: dict[str, Any]
    tags: dict[str, str]
    curves: Sequence[tuple[str, int, float]] = ()  # key, epoch, value
    finals: Sequence[tuple[str, int, float]] = ()
    artifacts: Mapping[Path, str | None] | None = None  # each file's folder in MLflow


class Tracker:
    def __init__(self, server: str | None, database: Path, experiment: str) -> None:
        """Without a `server`, the runs go into the SQLite file `database`."""
        location = database.resolve()
        # In an address, `?` ends the path, and bytes that are no text are misread.
        if "?" in str(location) or not str(location).isprintable():
            location = Path("/proc", "self", "cwd", database)
        artifacts = None if server else location.with_name("artifacts").as_uri()
        if artifacts:  # else MLflow writes the working folder into a new database's SQL, unescaped
            os.environ["_MLFLOW_SERVER_ARTIFACT_ROOT"] = artifacts
        self.client = MlflowClient(server or str(URL.create("sqlite", database=str(location))))
        self.experiment_id = self._experiment_id(experiment, artifacts)
        if artifacts:
            _follow_a_move(database, self.client.get_experiment(self.experiment_id), artifacts)
        self._known: dict[str, Run] = {}
        token = None
        while True:
            page = self.client.search_runs([self.experiment_id], page_token=token)
            self._known |= {run.data.tags.get(IDENTITY_TAG, ""): run for run in page}
            if not (token := page.token):
                break

    def has(self, identity: str, state: str) -> bool:
        return identity in self._known and self._known[identity].data.tags.get(STATE_TAG) == state

    def forget_unless_among(self, identity: str, artifacts: Iterable[str]) -> None:
        """Deletes the run if it holds any other artifact: MLflow has no call to delete just one."""
        run = self._known.get(identity)
        if run and set(self._artifacts(run.info.run_id)) - set(artifacts):
            self.client.delete_run(self._known.pop(identity).info.run_id)

    def _artifacts(self, run_id: str, folder: str | None = None) -> Iterator[str]:
        for entry in self.client.list_artifacts(run_id, folder):
            yield from self._artifacts(run_id, entry.path) if entry.is_dir else [entry.path]

    def sync(self, identity: str, state: str, run: TrackedRun) -> None:
        client, started = self.client, _milliseconds(run.started)
        known = self._known.get(identity) or client.create_run(
            self.experiment_id, started, {IDENTITY_TAG: identity}, run.name
        )
        run_id = known.info.run_id
        flat = pd.json_normalize(run.settings).to_dict("records")[0] if run.settings else {}
        params = [
            Param(_key(str(key).replace("/", "_")), str(value)) for key, value in flat.items()
        ]
        client.log_batch(
            run_id,
            metrics=self._new_values(run_id, known.data.metrics, run),
            params=[param for param in params if param.key not in known.data.params],
            tags=[RunTag(key, value) for key, value in run.tags.items()],
        )
        for path, folder in (run.artifacts or {}).items():
            client.log_artifact(run_id, str(path), folder)
        if run.status == "RUNNING":
            client.update_run(run_id, run.status)
        else:
            client.set_terminated(run_id, run.status, started + _milliseconds(run.seconds))
        client.set_tag(run_id, STATE_TAG, state)

    def _experiment_id(self, name: str, artifacts: str | None) -> str:
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None:
            return self.client.create_experiment(name, artifacts, TRAINING_VIEW)
        # A deleted experiment keeps its name and refuses new runs.
        if experiment.lifecycle_stage == "deleted":
            self.client.restore_experiment(experiment.experiment_id)
        return str(experiment.experiment_id)

    def _new_values(self, run_id: str, latest: dict[str, float], run: TrackedRun) -> list[Metric]:
        """Return the values not yet logged. MLflow would keep both copies of a repeated epoch."""
        keys = {_key(key) for key, _, _ in run.curves} & set(latest)
        logged = {(k, m.step) for k in keys for m in self.client.get_metric_history(run_id, k)}
        new = [point for point in run.curves if (_key(point[0]), point[1]) not in logged]
        new += [point for point in run.finals if latest.get(_key(point[0])) != point[2]]
        now = _milliseconds(time.time())
        return [Metric(_key(key), value, now, epoch) for key, epoch, value in new]


def _follow_a_move(database: Path, experiment: Experiment, artifacts: str) -> None:
    """Rewrite the absolute artifact paths of a moved study, for which MLflow has no call."""
    if (old := experiment.artifact_location) == artifacts:
        return
    with closing(sqlite3.connect(database)) as connection, connection:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            connection.execute(
                f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE experiment_id = ?",
                (old, artifacts, experiment.experiment_id),
            )


def _key(text: str) -> str:
    return re.sub(r"[^\w./ -]", "_", text)


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
