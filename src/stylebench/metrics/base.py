"""What a metric is, and what it is computed from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

# Ours is the last epoch. The authors' is the best test epoch, with beta tuned on the test set.
Epoch = Literal["last", "best"]
# A value for each image, whose mean is the metric and whose spread gives its interval; or a number.
Values = np.ndarray | float


@dataclass(frozen=True)
class Tested:
    """One test split under one epoch's weights."""

    results: np.ndarray  # what the evaluation's step stored as `<epoch>/<split>`
    clean: np.ndarray  # (N, classes) logits of the plain images
    labels: np.ndarray
    epoch: Epoch
    # Fusion's sweep over beta for each number of rounds, which several metrics share.
    sweeps: dict[int, np.ndarray] = field(default_factory=dict)


class Metric(NamedTuple):
    score: Callable[[Tested], Values]
    direction: Literal[1, 0, -1] = 1  # whether more is better, neither, or less
    columns: Mapping[str, float] = {}  # further ones in metrics.csv, such as `epsilon`
    added_later: bool = False  # then a run file from before it counts, and has no value for it


def percent_correct(is_right: np.ndarray) -> np.ndarray:
    """Returns 100 for each image that is classified correctly, and 0 for the others."""
    return 100 * is_right.astype(np.int8)


def top_k(logits: np.ndarray, labels: np.ndarray, k: int = 1) -> np.ndarray:
    """Returns 100 where the label is among the `k` highest. A tie goes to the lower class."""
    own = np.take_along_axis(logits, labels[:, None], 1)
    is_lower_class = np.arange(logits.shape[1]) < labels[:, None]
    classes_ahead = ((logits > own) | ((logits == own) & is_lower_class)).sum(1)
    return percent_correct(classes_ahead < k)
