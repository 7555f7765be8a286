"""The metrics of the clean test. A function under `@metric` is all that a new one takes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stylebench.metrics.base import Metric, Tested, Values, top_k

Score = Callable[[Tested], Values]
CLEAN: dict[str, Metric] = {}
CALIBRATION_BINS = 15


def metric(**traits: Any) -> Callable[[Score], Score]:
    """Declares a metric of the function's name, with those fields of `Metric`."""

    def declare(score: Score) -> Score:
        CLEAN[score.__name__] = Metric(score, **traits)
        return score

    return declare


@metric()
def top1(tested: Tested) -> Values:
    return top_k(tested.clean, tested.labels)


@metric()
def top5(tested: Tested) -> Values:
    return top_k(tested.clean, tested.labels, 5)


@metric(direction=-1)
def ece(tested: Tested) -> Values:
    """The expected calibration error (Guo et al., ICML 2017), as one term for each image.

    The bins are of equal width, and include their upper edge.
    """
    logits = tested.clean.astype(float)
    confidence = 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)
    bins = np.ceil(confidence * CALIBRATION_BINS).astype(int)
    gaps = confidence - (logits.argmax(1) == tested.labels)
    terms: np.ndarray = 100 * gaps * np.sign(np.bincount(bins, gaps))[bins]
    return terms
