"""One run's measurements, from the store or from a run file: what reports and MLflow read."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stylebench.core import tensor_file
from stylebench.errors import Damaged, StylebenchError
from stylebench.metrics.balance import BALANCED
from stylebench.metrics.base import Epoch, Tested, Values
from stylebench.metrics.fusion import sweep_points
from stylebench.plan.plan import Plan, Run
from stylebench.sources.domains import TARGET_MEAN
from stylebench.sources.listing import printable
from stylebench.spec.evaluations import TIMES, Evaluation
from stylebench.store.failures import failure_in
from stylebench.store.fingerprints import file_digest
from stylebench.store.layout import COPIES, CURVES, LOG, folder_of, result_of
from stylebench.store.record import Provenance, Record
from stylebench.store.run_files import RunFile, SplitLabels

Row = dict[Any, Any]
CURVE_KEYS = ("epoch", "split", "metric", "value")
SWEEP_KEYS = ("split", "rounds", "beta", "value")


class Rows(NamedTuple):
    metrics: list[Row]  # split, metric, value, its outcomes, and epsilon or rounds
    sweep: list[Row]  # split, rounds, beta, value


class TestImages(NamedTuple):
    classes: list[str]
    splits: dict[str, SplitLabels]


class RunResult(ABC):
    """A subclass reads what was measured. What follows from that is worked out here, alike."""

    def __init__(self, plan: Plan, run: Run) -> None:
        self.plan, self.run = plan, run
        self.experiment = plan.study.experiments[run.experiment]
        self._rows: dict[tuple[str, Epoch], Rows] = {}

    @property
    def is_trained(self) -> bool:
        return self.plan.has_provenance(self.run.train)

    @property
    @abstractmethod
    def provenance(self) -> Provenance | None:
        """When and where the training ran, once it has begun."""

    @property
    @abstractmethod
    def origin(self) -> str:
        """The training's folder in the store, or the run file."""

    @property
    def failure(self) -> str:
        """Why the training's last attempt in this store ended early, if it did."""
        return failure_in(folder_of(self.run.train) / LOG)

    @property
    @abstractmethod
    def images(self) -> TestImages:
        """The classes and labels of the test images, once the training is finished."""

    @abstractmethod
    def curves(self) -> list[Row]:
        """Returns the learning curves, as far as the training has come."""

    @abstractmethod
    def predictions(self, epoch: Epoch) -> dict[str, list[int]]:
        """Returns each split's predicted classes, where the images are a user's own."""

    @abstractmethod
    def _scored(self, evaluation: Evaluation, epoch: Epoch) -> Rows: ...

    def rows(self, evaluation: str, epoch: Epoch = "last") -> Rows:
        """Returns an evaluation's metrics. One that is not finished has none."""
        if (evaluation, epoch) not in self._rows:
            if not all(map(self.plan.is_finished, self.plan.reads(self.run, evaluation))):
                return Rows([], [])
            self._rows[evaluation, epoch] = self._all_rows(evaluation, epoch)
        return self._rows[evaluation, epoch]

    def accuracies(self) -> Iterator[Row]:
        """Yields all of the run's metrics but its times, which no seed repeats."""
        for evaluation in self.run.steps:
            if evaluation not in TIMES.values():
                yield from self.rows(evaluation).metrics

    def by_class(self) -> Iterator[Row]:
        """Yields the top-1 accuracy in each class that a split has."""
        for row in self.rows("clean").metrics:
            if row["metric"] != "top1" or (split := row["split"]) == TARGET_MEAN:
                continue
            labels = self.images.splits[split].labels
            counts, sums = np.bincount(labels), np.bincount(labels, row["outcomes"])
            totals = zip(self.images.classes, counts.tolist(), sums.tolist(), strict=False)
            for name, count, total in totals:
                if count:
                    yield {"split": split, "class": name, "images": count, "value": total / count}

    def _all_rows(self, evaluation: str, epoch: Epoch) -> Rows:
        if evaluation in TIMES.values():
            rows = Rows(list(self._times(evaluation)), [])
        else:
            rows = self._scored(self.experiment.evaluations()[evaluation], epoch)
        if evaluation == "clean":
            rows.metrics.extend(self._balanced(epoch))
        if self.experiment.data.means:
            rows.metrics.extend(_means(rows.metrics, self.experiment.data.named_tests))
        return rows

    def _times(self, step: str) -> Iterator[Row]:
        record = self.plan.provenance(self.run.steps[step])
        times = {"train_hours": record.seconds / 3600, **record.stats}
        return (_row("test", name, times[name]) for name in TIMES if TIMES[name] == step)

    def _balanced(self, epoch: Epoch) -> Iterator[Row]:
        for split, predicted in self.predictions(epoch).items():
            labels = np.array(self.images.splits[split].labels)
            for name, metric in BALANCED.items():
                yield _row(split, name, metric.score(np.array(predicted), labels))


class StoredResult(RunResult):
    """Of a run that this store trains. Its metrics are computed from the stored predictions."""

    @property
    def provenance(self) -> Provenance | None:
        return Record.latest(self.run.train)

    @property
    def origin(self) -> str:
        return self.run.train

    @property
    def images(self) -> TestImages:
        return _test_images(self.plan.steps[self.run.train].inputs["data"])

    def curves(self) -> list[Row]:
        if not (path := folder_of(self.run.train) / CURVES).is_file():
            return []
        try:
            return pd.read_csv(path, keep_default_na=False).to_dict("records")
        except ValueError:
            raise Damaged(f"{path} is damaged. Delete it; its training writes it again.") from None

    def predictions(self, epoch: Epoch) -> dict[str, list[int]]:
        if not self.experiment.data.folder:
            return {}
        logits = self._arrays("clean", epoch)
        return {split: logits[split].argmax(1).tolist() for split in self.images.splits}

    def _scored(self, evaluation: Evaluation, epoch: Epoch) -> Rows:
        results, clean = self._arrays(evaluation.name, epoch), self._arrays("clean", epoch)
        rows = Rows([], [])
        for split, images in self.images.splits.items():
            tested = Tested(results[split], clean[split], np.array(images.labels), epoch)
            for name, metric in evaluation.metrics.items():
                rows.metrics.append(_row(split, name, metric.score(tested), **metric.columns))
            rows.sweep.extend({"split": split, **point} for point in sweep_points(tested))
        return rows

    def _arrays(self, evaluation: str, epoch: Epoch) -> dict[str, np.ndarray]:
        """Returns what an evaluation stored for that epoch's weights, by split."""
        path, start = result_of(self.run.steps[evaluation]), f"{epoch}/"
        arrays, _ = tensor_file.read(path, "numpy", None, lambda key: key.startswith(start))
        return {key.removeprefix(start): array for key, array in arrays.items()}


class ImportedResult(RunResult):
    """Of a run in a run file, which holds each image's outcome under each metric."""

    def __init__(self, plan: Plan, run: Run, path: Path) -> None:
        super().__init__(plan, run)
        self.path = path

    @property
    def provenance(self) -> Provenance:
        return self.plan.provenance(self.run.train)

    @property
    def origin(self) -> str:
        return printable(str(self.path))

    @cached_property
    def _file(self) -> RunFile:
        if has_lost_its_file(self.run):
            raise StylebenchError(
                f"{self.origin} has changed since the study began. Start it again."
            )
        return RunFile.load(self.path)

    @property
    def images(self) -> TestImages:
        return TestImages(self._file.header.classes, self._file.header.splits)

    def curves(self) -> list[Row]:
        return [dict(zip(CURVE_KEYS, point, strict=True)) for point in self._file.header.curves]

    def predictions(self, epoch: Epoch) -> dict[str, list[int]]:
        return self._file.header.predictions.get(epoch, {})

    def _scored(self, evaluation: Evaluation, epoch: Epoch) -> Rows:
        scored, rows = self._file.header.evaluations[evaluation.name], Rows([], [])
        values = {(m.split, m.name): m.value for m in scored.metrics if m.epoch == epoch}
        for split, (name, metric) in product(self.images.splits, evaluation.metrics.items()):
            if (value := values.get((split, name))) is None:  # the metric is newer than the file
                continue
            outcomes = np.frombuffer(self._file.outcomes.get((epoch, split, name), b""), np.int8)
            if not len(outcomes):
                outcomes = np.array([value])
            elif outcomes.mean(dtype=float) != value:  # they were rounded
                outcomes = outcomes - outcomes.mean(dtype=float) + value
            rows.metrics.append(_row(split, name, outcomes, **metric.columns) | {"value": value})
        rounds = {metric.columns.get("rounds") for metric in evaluation.metrics.values()}
        points = (point for point in scored.sweep if point[1] in rounds)
        rows.sweep.extend(dict(zip(SWEEP_KEYS, point, strict=True)) for point in points)
        return rows


def read_result(plan: Plan, run: Run) -> RunResult:
    return ImportedResult(plan, run, run.file) if run.file else StoredResult(plan, run)


def has_lost_its_file(run: Run) -> bool:
    """Returns whether the run file that the plan counted has since been removed or replaced."""
    if not run.file:
        return False
    return not run.file.is_file() or run.checksum not in (None, file_digest(run.file))


@cache
def _test_images(step: str) -> TestImages:
    labels, details = tensor_file.read(
        result_of(step), "numpy", "data", lambda name: name.endswith("/labels")
    )
    path = folder_of(step) / COPIES
    groups = json.loads(path.read_bytes()) if path.is_file() else {}
    splits = {
        name: SplitLabels(labels=labels[f"{name}/labels"].tolist(), copies=groups.get(name, []))
        for name in details["tests"]
    }
    return TestImages(details["classes"], splits)


def _means(rows: list[Row], splits: list[str]) -> list[Row]:
    """Returns a row for each metric, with its mean over those splits."""
    by_metric: dict[str, list[Row]] = defaultdict(list)
    for row in (row for row in rows if row["split"] in splits):
        by_metric[row["metric"]].append(row)
    return [
        own[0] | _row(TARGET_MEAN, metric, fmean(row["value"] for row in own))
        for metric, own in by_metric.items()
    ]


def _row(split: str, metric: str, values: Values, **more: float) -> Row:
    outcomes = np.atleast_1d(values)
    value = float(outcomes.mean(dtype=float))
    return {"split": split, "metric": metric, "value": value, "outcomes": outcomes, **more}
