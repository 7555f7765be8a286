"""From a run's stored predictions to its metrics, by our protocol or by the authors'."""

from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

import pandas as pd
from torch import Tensor

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.evaluate.fusion import BETAS, cross_fit, sweep, tuned_on_the_test_set
from stylebench.evaluate.predict import accuracy, percent
from stylebench.plan.layout import CURVES, folder_of, result_of
from stylebench.plan.record import Record, is_finished
from stylebench.plan.steps import Plan, Run
from stylebench.spec import metrics as names
from stylebench.spec.declarations import Measure

# Ours is the last epoch. The authors' is the best test epoch, with beta tuned on the test set.
Epoch = Literal["last", "best"]
Row = dict[Any, Any]

# The stored sweep is for plotting, and keeps every fifth of the betas that are tried.
SWEEP_STRIDE = 5


class Rows(NamedTuple):
    metrics: list[Row]  # split, metric, value, and epsilon or rounds
    sweep: list[Row]  # split, rounds, beta, value


class Scores:
    """An evaluation that is not finished has no rows."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._known: dict[tuple[str, str, str, Epoch], Rows] = {}

    def by_seed(self, measure: Measure, epoch: Epoch = "last") -> "pd.Series[float]":
        values = {
            run.seed: row["value"]
            for run in self.plan.runs_of(measure)
            for row in self.rows(run, self.plan.evaluation_of(measure), epoch).metrics
            if (row["metric"], row["split"]) == (measure.metric, measure.split)
        }
        return pd.Series(values, dtype=float)

    def accuracies(self, run: Run) -> Iterator[Row]:
        """All of a run's metrics but its times, which no seed repeats."""
        for evaluation in run.steps:
            if evaluation not in names.TIMES.values():
                yield from self.rows(run, evaluation).metrics

    def rows(self, run: Run, evaluation: str, epoch: Epoch = "last") -> Rows:
        key = (run.experiment, run.steps[evaluation], evaluation, epoch)
        if key not in self._known:
            reads = self.plan.reads(run, evaluation)
            if not all(is_finished(self.plan.steps[step]) for step in reads):
                return Rows([], [])
            self._known[key] = self._compute(run, evaluation, epoch)
        return self._known[key]

    def _compute(self, run: Run, evaluation: str, epoch: Epoch) -> Rows:
        if evaluation in names.TIMES.values():
            record = Record.load(run.steps[evaluation])
            times = {"train_hours": record.seconds / 3600, **record.findings}
            own = [name for name, source in names.TIMES.items() if source == evaluation]
            return Rows([_metric("test", name, times[name]) for name in own], [])

        def stored(name: str, kind: str) -> dict[str, Tensor]:
            return storage.within(epoch, storage.load(result_of(run.steps[name]), kind).tensors)

        experiment, rows = self.plan.study.experiments[run.experiment], Rows([], [])
        clean = stored("clean", "clean")
        own_results = stored(evaluation, self._kind_of(evaluation))
        for split, truth in _labels(self.plan.steps[run.train].inputs["data"]).items():
            results = own_results[split]
            if evaluation == "clean":
                scores = {f"top{top}": accuracy(results, truth, top) for top in (1, 5)}
                rows.metrics.extend(_metric(split, *score) for score in scores.items())
            elif evaluation == "fgsm":
                for epsilon, answers in zip(experiment.fgsm.epsilons, results, strict=True):
                    name, top1 = names.fgsm_top1(epsilon), percent(answers == truth)
                    rows.metrics.append(_metric(split, name, top1, epsilon=epsilon))
            elif evaluation in names.FUSIONS:
                for m in experiment.fusion.rounds:
                    correct = sweep(clean[split], results[:m], truth)
                    _add_fusion(rows, evaluation, split, m, correct, epoch)
            else:
                top1 = accuracy(results[0], truth)
                rows.metrics.append(_metric(split, f"{evaluation}_top1", top1))
        return rows

    @staticmethod
    def _kind_of(evaluation: str) -> str:
        return evaluation if evaluation in ("clean", "fgsm") else "fusion"


def curves_of(run: Run) -> list[Row]:
    """As far as the training has come."""
    path = folder_of(run.train) / CURVES
    return pd.read_csv(path, keep_default_na=False).to_dict("records") if path.is_file() else []


@cache
def _labels(data: str) -> dict[str, Tensor]:
    return {name: split.labels for name, split in Dataset.load(result_of(data)).tests.items()}


def _add_fusion(rows: Rows, name: str, split: str, m: int, correct: Tensor, epoch: Epoch) -> None:
    top1, beta = cross_fit(correct) if epoch == "last" else tuned_on_the_test_set(correct)
    gain = top1 - percent(correct[BETAS.index(1)])
    for measure, value in {"top1": top1, "gain": gain, "beta": beta}.items():
        rows.metrics.append(_metric(split, names.fused(name, measure, m), value, rounds=m))
    for beta, outcomes in zip(BETAS[::SWEEP_STRIDE], correct[::SWEEP_STRIDE], strict=True):
        rows.sweep.append({"split": split, "rounds": m, "beta": beta, "value": percent(outcomes)})


def _metric(split: str, metric: str, value: float, **more: float) -> Row:
    return {"split": split, "metric": metric, "value": value, **more}
