"""From a run's stored predictions to its metrics, by our protocol or by the authors'."""

import json
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from torch import Tensor

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.errors import Damaged
from stylebench.plan.plan import Plan, Run
from stylebench.report.stats import Outcomes, pooled
from stylebench.spec.declarations import Measure
from stylebench.spec.evaluations import TIMES
from stylebench.steps.job import Tested
from stylebench.store.layout import COPIES, CURVES, folder_of, result_of
from stylebench.store.record import Record, is_finished

# Ours is the last epoch. The authors' is the best test epoch, with beta tuned on the test set.
Epoch = Literal["last", "best"]
Row = dict[Any, Any]


class Rows(NamedTuple):
    metrics: list[Row]  # split, metric, value, its outcomes, and epsilon or rounds
    sweep: list[Row]  # split, rounds, beta, value


class Scores:
    """An evaluation that is not finished has no rows."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._known: dict[tuple[str, str, str, Epoch], Rows] = {}

    def outcomes(self, measure: Measure, epoch: Epoch = "last") -> Outcomes:
        return self._pooled(measure, self.by_image(measure, epoch))

    def _pooled(self, measure: Measure, outcomes: Outcomes) -> Outcomes:
        if len(outcomes) < 2:
            return outcomes
        groups = _copies(self._data_of(measure)).get(measure.split)
        return pooled(outcomes, np.array(groups)[outcomes.index]) if groups else outcomes

    def _data_of(self, measure: Measure) -> str:
        runs = self.plan.runs_of(measure)
        return self.plan.steps[runs[0].train].inputs["data"] if runs else ""

    def by_image(self, measure: Measure, epoch: Epoch = "last") -> Outcomes:
        runs = self.plan.runs_of(measure)
        frame = pd.DataFrame(
            {
                run.seed: row["outcomes"]
                for run in runs
                for row in self.rows(run, self.plan.evaluation_of(measure), epoch).metrics
                if (row["metric"], row["split"]) == (measure.metric, measure.split)
            }
        )
        return frame.rename_axis(f"{self._data_of(measure)} {measure.split}")

    def outcomes_by_class(self, measure: Measure) -> Iterator[tuple[str, Outcomes]]:
        if not (outcomes := self.by_image(measure)).empty:
            classes, truths = _truths(self._data_of(measure))
            for label, own in outcomes.groupby(truths[measure.split].numpy()):
                yield classes[int(str(label))], self._pooled(measure, own)

    def by_class(self, run: Run) -> Iterator[Row]:
        """Top-1 accuracy, in the classes that a split has."""
        for row in (row for row in self.rows(run, "clean").metrics if row["metric"] == "top1"):
            classes, truths = _truths(self.plan.steps[run.train].inputs["data"])
            labels, split = truths[row["split"]].numpy(), row["split"]
            counts, sums = np.bincount(labels), np.bincount(labels, row["outcomes"])
            for name, count, total in zip(classes, counts.tolist(), sums.tolist(), strict=False):
                if count:
                    yield {"split": split, "class": name, "images": count, "value": total / count}

    def accuracies(self, run: Run) -> Iterator[Row]:
        """All of a run's metrics but its times, which no seed repeats."""
        for evaluation in run.steps:
            if evaluation not in TIMES.values():
                yield from self.rows(run, evaluation).metrics

    def rows(self, run: Run, evaluation: str, epoch: Epoch = "last") -> Rows:
        key = (run.experiment, run.steps[evaluation], evaluation, epoch)
        if key not in self._known:
            reads = self.plan.reads(run, evaluation)
            if not all(is_finished(self.plan.steps[step]) for step in reads):
                return Rows([], [])
            self._known[key] = self._compute(run, evaluation, epoch)
        return self._known[key]

    def _compute(self, run: Run, name: str, epoch: Epoch) -> Rows:
        if name in TIMES.values():
            record = Record.load(run.steps[name])
            times = {"train_hours": record.seconds / 3600, **record.stats}
            return Rows(
                [_row("test", t, times[t]) for t, step in TIMES.items() if step == name], []
            )

        def stored(step: str) -> dict[str, Tensor]:
            return storage.within(epoch, storage.load(result_of(run.steps[step])).tensors)

        evaluation = self.plan.study.experiments[run.experiment].evaluations()[name]
        score, rows = import_module(f"stylebench.steps.{evaluation.kind}").score, Rows([], [])
        results, clean = stored(name), stored("clean")
        for split, labels in _truths(self.plan.steps[run.train].inputs["data"])[1].items():
            tested = Tested(results[split], clean[split], labels, evaluation.metrics, epoch, [])
            scored = zip(evaluation.metrics.items(), score(tested), strict=True)
            rows.metrics.extend(_row(split, metric, x, **more) for (metric, more), x in scored)
            rows.sweep.extend({"split": split, **point} for point in tested.sweep)
        return rows


def curves_of(run: Run) -> list[Row]:
    """As far as the training has come."""
    path = folder_of(run.train) / CURVES
    try:
        return pd.read_csv(path, keep_default_na=False).to_dict("records") if path.is_file() else []
    except ValueError:
        raise Damaged(f"{path} is damaged. Delete it; its training writes it again.") from None


@cache
def _copies(step: str) -> dict[str, list[int]]:
    """For each test image of a user's own, a number that its copies share."""
    path = folder_of(step) / COPIES
    return json.loads(path.read_bytes()) if path.is_file() else {}


@cache
def _truths(step: str) -> tuple[list[str], dict[str, Tensor]]:
    """The classes' names, and each test split's labels."""
    data = Dataset.load(result_of(step))
    return data.classes, {name: split.labels for name, split in data.tests.items()}


def _row(split: str, metric: str, values: Tensor | float, **more: float) -> Row:
    """`values` are each image's, and the metric is their mean; or it is one number."""
    outcomes = np.atleast_1d(values.numpy() if isinstance(values, Tensor) else values)
    value = float(outcomes.mean(dtype=float))
    return {"split": split, "metric": metric, "value": value, "outcomes": outcomes, **more}
