"""From a run's stored predictions to its metrics, by our protocol or by the authors'."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stylebench.core import tensor_file
from stylebench.errors import Damaged, StylebenchError
from stylebench.metrics import balance
from stylebench.metrics.base import Epoch, Tested, Values
from stylebench.metrics.fusion import sweep_points
from stylebench.plan.plan import Plan, Run
from stylebench.plan.prices import Prices
from stylebench.report.stats import Outcomes, equally_weighted, pooled, weighing
from stylebench.sources.domains import TARGET_MEAN
from stylebench.sources.listing import printable
from stylebench.spec.declarations import Measure
from stylebench.spec.evaluations import BALANCED, TIMES, Evaluation
from stylebench.store.fingerprints import file_digest
from stylebench.store.layout import COPIES, CURVES, folder_of, result_of
from stylebench.store.run_files import RunFile, Split

Row = dict[Any, Any]
CURVE_KEYS = ("epoch", "split", "metric", "value")
SWEEP_KEYS = ("split", "rounds", "beta", "value")


class Rows(NamedTuple):
    metrics: list[Row]  # split, metric, value, its outcomes, and epsilon or rounds
    sweep: list[Row]  # split, rounds, beta, value


class TestImages(NamedTuple):
    classes: list[str]
    splits: dict[str, Split]


class Scores:
    """An evaluation that is not finished has no rows."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.prices = plan, Prices(plan)
        self._known: dict[tuple[str, str, str, Epoch], Rows] = {}
        self._files: dict[str, RunFile] = {}

    def outcomes(self, measure: Measure, epoch: Epoch = "last") -> Outcomes:
        if measure.split == TARGET_MEAN:
            targets = self.plan.study.experiments[measure.experiment].data.named_tests
            return equally_weighted(
                [self.outcomes(measure._replace(split=t), epoch) for t in targets]
            )
        outcomes = self.by_image(measure, epoch)
        if measure.metric in BALANCED and len(outcomes):
            labels = np.array(self._images_of(measure).splits[measure.split].labels)
            outcomes = weighing(outcomes, balance.class_weights(labels).max())
        return self._pooled(measure, outcomes)

    def _pooled(self, measure: Measure, outcomes: Outcomes) -> Outcomes:
        if len(outcomes) < 2:
            return outcomes
        groups = self._images_of(measure).splits[measure.split].copies
        return pooled(outcomes, np.array(groups)[outcomes.index]) if groups else outcomes

    def images(self, run: Run) -> TestImages:
        """The classes and labels of a finished run's test images."""
        if run.file:
            header = self._file(run).header
            return TestImages(header.classes, header.splits)
        return _test_images(self.plan.steps[run.train].inputs["data"])

    def _images_of(self, measure: Measure) -> TestImages:
        return self.images(
            next(r for r in self.plan.runs_of(measure) if self.plan.has_provenance(r.train))
        )

    def _file(self, run: Run) -> RunFile:
        if run.train not in self._files:
            assert run.file
            if has_lost_its_file(run):
                name = printable(str(run.file))
                raise StylebenchError(f"{name} has changed since the study began. Start it again.")
            self._files[run.train] = RunFile.load(run.file)
        return self._files[run.train]

    def curves(self, run: Run) -> list[Row]:
        """As far as the training has come."""
        if run.file:
            points = self._file(run).header.curves
            return [dict(zip(CURVE_KEYS, point, strict=True)) for point in points]
        return curves_of(run)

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
        # Two measures are paired by image where this name is the same.
        data = self.plan.study.experiments[measure.experiment].data
        return frame.rename_axis(f"{data.model_dump_json()} {measure.split}")

    def outcomes_by_class(self, measure: Measure) -> Iterator[tuple[str, Outcomes]]:
        if not (outcomes := self.by_image(measure)).empty:
            classes, splits = self._images_of(measure)
            for label, of_class in outcomes.groupby(np.array(splits[measure.split].labels)):
                yield classes[int(str(label))], self._pooled(measure, of_class)

    def by_class(self, run: Run) -> Iterator[Row]:
        """Top-1 accuracy, in the classes that a split has."""
        for row in (row for row in self.rows(run, "clean").metrics if row["metric"] == "top1"):
            (classes, splits), split = self.images(run), row["split"]
            if split == TARGET_MEAN:
                continue
            labels = splits[split].labels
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
            if not all(self.plan.is_finished(step) for step in reads):
                return Rows([], [])
            self._known[key] = rows = self._compute(run, evaluation, epoch)
            if evaluation == "clean":
                rows.metrics.extend(self._balanced(run, epoch))
            if (data := self.plan.study.experiments[run.experiment].data).means:
                rows.metrics.extend(_means(rows.metrics, data.named_tests))
        return self._known[key]

    def predictions(self, run: Run, epoch: Epoch) -> dict[str, list[int]]:
        """Returns each split's predicted classes, where the images are a user's own."""
        if not self.plan.study.experiments[run.experiment].data.folder:
            return {}
        if run.file:
            return self._file(run).header.predictions.get(epoch, {})
        logits = _stored(run.steps["clean"], epoch)
        return {s: logits[s].argmax(1).tolist() for s in self.images(run).splits}

    def _balanced(self, run: Run, epoch: Epoch) -> Iterator[Row]:
        for split, predicted in self.predictions(run, epoch).items():
            labels = np.array(self.images(run).splits[split].labels)
            for metric in BALANCED:
                yield _row(split, metric, getattr(balance, metric)(np.array(predicted), labels))

    def _compute(self, run: Run, name: str, epoch: Epoch) -> Rows:
        if name in TIMES.values():
            record = self.plan.provenance(run.steps[name])
            times = {"train_hours": record.seconds / 3600, **record.stats}
            return Rows(
                [_row("test", t, times[t]) for t, step in TIMES.items() if step == name], []
            )

        evaluation = self.plan.study.experiments[run.experiment].evaluations()[name]
        if run.file:
            return _imported(self._file(run), evaluation, epoch)

        results, clean = _stored(run.steps[name], epoch), _stored(run.steps["clean"], epoch)
        rows = Rows([], [])
        for split, images in self.images(run).splits.items():
            tested = Tested(results[split], clean[split], np.array(images.labels), epoch)
            for metric, declared in evaluation.metrics.items():
                rows.metrics.append(_row(split, metric, declared.score(tested), **declared.columns))
            rows.sweep.extend({"split": split, **point} for point in sweep_points(tested))
        return rows


def has_lost_its_file(run: Run) -> bool:
    """Whether the run file that the plan counted has since been removed or replaced."""
    if not run.file:
        return False
    return not run.file.is_file() or run.checksum not in (None, file_digest(run.file))


def _means(rows: list[Row], splits: list[str]) -> list[Row]:
    """Returns a row for each metric, with its mean over those splits."""
    by_metric: dict[str, list[Row]] = defaultdict(list)
    for row in (row for row in rows if row["split"] in splits):
        by_metric[row["metric"]].append(row)
    return [
        own[0] | _row(TARGET_MEAN, metric, fmean(row["value"] for row in own))
        for metric, own in by_metric.items()
    ]


def curves_of(run: Run) -> list[Row]:
    """Those of a run in this store."""
    path = folder_of(run.train) / CURVES
    try:
        return pd.read_csv(path, keep_default_na=False).to_dict("records") if path.is_file() else []
    except ValueError:
        raise Damaged(f"{path} is damaged. Delete it; its training writes it again.") from None


@cache
def _test_images(step: str) -> TestImages:
    labels, details = tensor_file.read(
        result_of(step), "numpy", "data", lambda name: name.endswith("/labels")
    )
    path = folder_of(step) / COPIES
    copies = json.loads(path.read_bytes()) if path.is_file() else {}
    splits = {
        name: Split(labels=labels[f"{name}/labels"].tolist(), copies=copies.get(name, []))
        for name in details["tests"]
    }
    return TestImages(details["classes"], splits)


def _stored(step: str, epoch: Epoch) -> dict[str, np.ndarray]:
    """What an evaluation stored for that epoch's weights, by split."""
    start = f"{epoch}/"
    arrays, _ = tensor_file.read(result_of(step), "numpy", None, lambda key: key.startswith(start))
    return {key.removeprefix(start): array for key, array in arrays.items()}


def _imported(file: RunFile, evaluation: Evaluation, epoch: Epoch) -> Rows:
    scored, rows = file.header.evaluations[evaluation.name], Rows([], [])
    values = {(m.split, m.name): m.value for m in scored.metrics if m.epoch == epoch}
    for split, (name, metric) in product(file.header.splits, evaluation.metrics.items()):
        if (value := values.get((split, name))) is None:  # the metric is newer than the file
            continue
        outcomes = np.frombuffer(file.outcomes.get((epoch, split, name), b""), np.int8)
        if not len(outcomes):
            outcomes = np.array([value])
        elif outcomes.mean(dtype=float) != value:  # they were rounded
            outcomes = outcomes - outcomes.mean(dtype=float) + value
        rows.metrics.append(_row(split, name, outcomes, **metric.columns) | {"value": value})
    rounds = {metric.columns.get("rounds") for metric in evaluation.metrics.values()}
    points = (point for point in scored.sweep if point[1] in rounds)
    rows.sweep.extend(dict(zip(SWEEP_KEYS, point, strict=True)) for point in points)
    return rows


def _row(split: str, metric: str, values: Values, **more: float) -> Row:
    outcomes = np.atleast_1d(values)
    value = float(outcomes.mean(dtype=float))
    return {"split": split, "metric": metric, "value": value, "outcomes": outcomes, **more}
