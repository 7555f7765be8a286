"""Measures in which every class counts equally. They cover the classes that a split has.

Each returns a value for every image: the measure plus that image's influence on it. So their mean
is the measure, and their spread gives its interval, as that of hits and misses does for top-1.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

Score = Callable[[np.ndarray, np.ndarray], np.ndarray]


class BalancedMetric(NamedTuple):
    """It needs only the predicted classes, so a run file gives it exactly, however old the file."""

    score: Score
    heading: str
    direction: Literal[1, -1] = 1  # whether more is better, or less


BALANCED: dict[str, BalancedMetric] = {}


def balanced(heading: str, direction: Literal[1, -1] = 1) -> Callable[[Score], Score]:
    """Declares a metric of the function's name, for the clean test of a user's own images."""

    def declare(score: Score) -> Score:
        BALANCED[score.__name__] = BalancedMetric(score, heading, direction)
        return score

    return declare


def class_weights(labels: np.ndarray) -> np.ndarray:
    """Returns each image's weight: 1 on average, and the same in sum for every class."""
    sizes = np.bincount(labels)
    weights: np.ndarray = len(labels) / np.count_nonzero(sizes) / sizes[labels]
    return weights


@balanced("balanced accuracy")
def balanced_accuracy(predicted: np.ndarray, labels: np.ndarray) -> np.ndarray:
    hits, weights = 100.0 * (predicted == labels), class_weights(labels)
    mean = np.average(hits, weights=weights)
    values: np.ndarray = mean + weights * (hits - mean)
    return values


@balanced("macro-F1")
def macro_f1(predicted: np.ndarray, labels: np.ndarray) -> np.ndarray:
    classes, hits = max(predicted.max(), labels.max()) + 1, predicted == labels
    sizes = np.bincount(labels, minlength=classes)
    # A class's F1 is twice its hits over this count of its images and its predictions.
    counts = (sizes + np.bincount(predicted, minlength=classes)).clip(1)
    f1 = 2 * np.bincount(labels, hits, classes) / counts
    influence = (2 * hits - f1[labels]) / counts[labels] - f1[predicted] / counts[predicted]
    values: np.ndarray = 100 * (f1.sum() + len(labels) * influence) / np.count_nonzero(sizes)
    return values
