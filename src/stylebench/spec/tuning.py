"""Grids of settings, from which one point is chosen on validation images."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Annotated, Any, Literal

from pydantic import Field

from stylebench.spec.base import Count, Distinct, Number, Settings, Share

TRAINING = "training"
# Those that leave a training's length as it is, so that every trial costs the same.
TUNABLE = (
    *("learning_rate", "weight_decay", "momentum"),
    *("warmup", "label_smoothing", "weight_averaging"),
)
MAX_POINTS, MAX_TRIALS = 100_000, 100
# Whatever the `seeds`, so that machines which share those out make the same trials.
TRIAL_SEED = 0

# A value for each of a grid's settings, by keys such as `stda.p` and `training.learning_rate`.
Point = dict[str, Any]


class TuningSettings(Settings):
    #: For [grids](../how-to/tune-and-test.md#tuning): the fraction of each class to hold out for
    #: validation.
    share: Annotated[Share, Field(gt=0, lt=1)] = 0.2
    #: The most grid points to try for a method. Default: all.
    trials: Annotated[Count, Field(ge=2, le=MAX_TRIALS)] | None = None
    # Filled in from the lists under `training`.
    training: dict[Literal[*TUNABLE], Distinct[Number]] = {}  # type: ignore[valid-type]

    def points_of(self, grid: Mapping[str, Sequence[Any]]) -> list[Point]:
        """Returns the points to try: all, or a fixed random choice of `trials` of them."""
        size = math.prod(map(len, grid.values()))
        if size > (most := MAX_POINTS if self.trials else MAX_TRIALS):
            advice = "" if self.trials else ", or set tuning.trials"
            raise ValueError(f"its grid has {size:,} points. List at most {most:,}{advice}")
        points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        # By a hash, so that a grid which grows keeps most of its finished trials.
        shuffled = sorted(points, key=lambda point: hashlib.sha256(repr(point).encode()).digest())
        drawn = shuffled[: self.trials]
        return [point for point in points if point in drawn] if grid else []


def within(part: str, point: Point) -> dict[str, Any]:
    """Returns the point's values for one part, or for `training`, by the settings' own names."""
    split = ((*key.rsplit(".", 1), value) for key, value in point.items())
    return {name: value for owner, name, value in split if owner == part}


def point_text(point: Point) -> str:
    """Returns a text such as `p=0.3, r=0.7`. It names the parts only where two share a key."""
    short = [key.rpartition(".")[2] for key in point]
    keys = short if len(set(short)) == len(short) else point
    values = (f"{value:g}" if isinstance(value, float) else value for value in point.values())
    return ", ".join(f"{key}={value}" for key, value in zip(keys, values, strict=True))
