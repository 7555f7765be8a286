"""Means over seeds, with 95% intervals."""

from collections.abc import Sequence

import pandas as pd
from scipy import stats

from stylebench.spec.experiment import BASELINE


def mean_and_interval(frame: pd.DataFrame, by: Sequence[str], value: str = "value") -> pd.DataFrame:
    """`ci95` is half the width of Student's t interval; it is missing with one seed."""
    groups = frame.groupby(list(by), sort=False)[value].agg(["mean", "sem", "count"])
    groups["ci95"] = groups["sem"] * stats.t.ppf(0.975, groups["count"] - 1)
    return groups.rename(columns={"count": "seeds"})[["mean", "ci95", "seeds"]].reset_index()


def summarise(metrics: pd.DataFrame) -> pd.DataFrame:
    """A row for each method, split and metric, with its difference from the baseline.

    A seed gives all methods the same initial weights and data order, so the difference is taken
    seed by seed, and its interval leaves out what those have in common.
    """
    shared = ["dataset", "model", "split", "metric"]
    is_baseline = metrics["method"] == BASELINE
    baseline = metrics.loc[is_baseline, [*shared, "seed", "value"]]
    pairs = metrics[~is_baseline].merge(baseline, on=[*shared, "seed"], suffixes=("", "_baseline"))
    pairs["diff"] = pairs["value"] - pairs["value_baseline"]
    keys = ["dataset", "model", "method", "split", "metric"]
    differences = mean_and_interval(pairs, keys, "diff").drop(columns="seeds")
    differences = differences.rename(columns={"mean": "diff", "ci95": "diff_ci95"})
    return mean_and_interval(metrics, keys).merge(differences, on=keys, how="left")
