"""Each method's estimates, and its differences from the baseline, as tidy rows."""

import math
from collections.abc import Mapping

import pandas as pd

from stylebench.report.stats import Estimate, Outcomes
from stylebench.spec.recipe import BASELINE

NUMBERS = ["mean", "ci95", "seeds", "diff", "diff_ci95"]


def summarise(
    outcomes: Mapping[tuple[str, str, str], Outcomes], what: str = "metric"
) -> pd.DataFrame:
    """`outcomes` are by method, split, and `what`: a metric, or a class.

    A seed gives all methods the same initial weights and data order, so a difference is taken seed
    by seed and image by image, and its interval leaves out what those have in common.
    """
    rows = []
    for (method, *key), own in outcomes.items():
        estimate, lead = Estimate.of(own), Estimate(math.nan, math.nan, 0)
        baseline = outcomes.get((BASELINE, key[0], key[1]))
        if method != BASELINE and baseline is not None:
            lead = Estimate.of_difference(own, baseline)
        rows.append(
            [method, *key, estimate.mean, estimate.ci95, estimate.seeds, lead.mean, lead.ci95]
        )
    return pd.DataFrame(rows, columns=["method", "split", what, *NUMBERS])
