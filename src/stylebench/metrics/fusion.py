"""Fusion inference (STDA-inf Eq. 6), as arithmetic on stored logits."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from stylebench.metrics.base import Metric, Tested, Values, percent_correct

# Descending, so that a tie goes to the beta that gives the original image the most weight.
BETAS = [step / 100 for step in range(100, -1, -1)]


def fuse(base: Any, average: Any, beta: float) -> Any:
    """Takes the logits as arrays or as tensors."""
    return beta * base + (1 - beta) * average


def sweep(base: np.ndarray, stylised: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Returns whether each fused prediction is right, (betas, N). `stylised` is (m, N, classes)."""
    average = stylised.mean(0)
    return np.stack([fuse(base, average, beta).argmax(1) == labels for beta in BETAS])


class Chosen(NamedTuple):
    hits: np.ndarray  # (N,)
    beta: float  # where two halves choose, the mean of their choices


def cross_fit(correct: np.ndarray) -> Chosen:
    """Scores the odd images with the beta that is best on the even ones, and vice versa."""
    even, odd = correct[:, 0::2], correct[:, 1::2]
    best_on_even, best_on_odd = int(even.sum(1).argmax()), int(odd.sum(1).argmax())
    scored = correct[best_on_odd].copy()
    scored[1::2] = odd[best_on_even]
    return Chosen(scored, (BETAS[best_on_even] + BETAS[best_on_odd]) / 2)


def tuned_on_the_test_set(correct: np.ndarray) -> Chosen:
    """Scores all images with the beta that is best on them: the authors' optimistic protocol."""
    best = int(correct.sum(1).argmax())
    return Chosen(correct[best], BETAS[best])


def fusion_metrics(rounds: int) -> dict[str, Metric]:
    """The top-1 after so many rounds, its gain over the base test, and the beta that gave it."""

    def chosen(tested: Tested) -> Chosen:
        if rounds not in tested.sweeps:
            tested.sweeps[rounds] = sweep(tested.clean, tested.results[:rounds], tested.labels)
        choose = cross_fit if tested.epoch == "last" else tuned_on_the_test_set
        return choose(tested.sweeps[rounds])

    def top1(tested: Tested) -> np.ndarray:
        return percent_correct(chosen(tested).hits)

    def gain(tested: Tested) -> Values:
        points: np.ndarray = top1(tested) - percent_correct(tested.sweeps[rounds][BETAS.index(1)])
        return points

    columns = {"rounds": rounds}
    return {
        "top1": Metric(top1, 1, columns),
        "gain": Metric(gain, 1, columns),
        "beta": Metric(lambda tested: chosen(tested).beta, 0, columns),
    }


def sweep_points(tested: Tested) -> Iterator[dict[str, float]]:
    """Yields the top-1 of the sweeps made so far, at every fifth beta: enough for a plot."""
    for rounds, correct in tested.sweeps.items():
        for beta, hits in zip(BETAS[::5], correct[::5], strict=True):
            yield {"rounds": rounds, "beta": beta, "value": 100 * int(hits.sum()) / len(hits)}
