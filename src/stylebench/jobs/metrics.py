"""Turns every run's stored predictions into the study's tidy tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from torch import Tensor

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.evaluate.fusion import BETAS, cross_fit, sweep
from stylebench.evaluate.predict import accuracy, percent
from stylebench.plan.steps import CURVES, Plan, Run, folder_of, result_of
from stylebench.report import names

# A row, and the name of the file that it belongs in.
Row = tuple[str, dict[Any, Any]]

# The stored sweep is for plotting, and keeps every fifth of the betas that cross-fitting tries.
SWEEP_STRIDE = 5


def run(plan: Plan) -> None:
    study = plan.study
    tests = Dataset.load(result_of(plan.shared["data"])).tests
    labels = {name: split.labels for name, split in tests.items()}
    files: dict[str, list[dict[str, Any]]] = {"metrics": [], "curves": [], "sweep": []}
    setup = {"dataset": study.data.name, "model": study.model.name}
    for one in plan.runs:
        who = setup | {"method": one.method, "seed": one.seed}
        for file, row in _rows(one, labels, study.fusion.rounds):
            files[file].append(who | row)
    for file, rows in files.items():
        pd.DataFrame(rows).to_csv(plan.results / f"{file}.csv", index=False, float_format="%.8g")


def _rows(one: Run, labels: dict[str, Tensor], rounds: Sequence[int]) -> Iterator[Row]:
    for point in pd.read_csv(folder_of(one.train) / CURVES).to_dict("records"):
        yield "curves", point
    clean = storage.load(result_of(one.clean), "clean").tensors
    attacked, attack = storage.load(result_of(one.fgsm), "fgsm")
    stylised = storage.load(result_of(one.fusion), "fusion").tensors if one.fusion else {}
    for split, truth in labels.items():
        for top in (1, 5):
            yield _metric(split, f"top{top}", accuracy(clean[split], truth, top))
        for epsilon, answers in zip(attack["epsilons"], attacked[split], strict=True):
            yield _metric(
                split, names.fgsm_top1(epsilon), percent(answers == truth), epsilon=epsilon
            )
        for m in rounds if stylised else ():
            yield from _fusion_rows(split, m, sweep(clean[split], stylised[split][:m], truth))


def _fusion_rows(split: str, m: int, correct: Tensor) -> Iterator[Row]:
    top1, beta = cross_fit(correct)
    gain = top1 - percent(correct[BETAS.index(1)])
    for measure, value in {"top1": top1, "gain": gain, "beta": beta}.items():
        yield _metric(split, names.fusion(measure, m), value, rounds=m)
    for beta, outcomes in zip(BETAS[::SWEEP_STRIDE], correct[::SWEEP_STRIDE], strict=True):
        yield "sweep", {"split": split, "rounds": m, "beta": beta, "value": percent(outcomes)}


def _metric(split: str, metric: str, value: float, **more: float) -> Row:
    return "metrics", {"split": split, "metric": metric, "value": value, **more}
