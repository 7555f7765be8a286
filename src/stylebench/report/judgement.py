"""Whether seeds agree with a published number, and whether they bear out a claim."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import pandas as pd
from scipy import stats


class Estimate(NamedTuple):
    mean: float  # NaN with no seed
    sem: float  # NaN with fewer than two
    seeds: int

    @classmethod
    def of(cls, values: "pd.Series[float]") -> Self:
        return cls(float(values.mean()), float(values.sem()), len(values))  # type: ignore[arg-type]

    def half_width(self, risk: float) -> float:
        return self.sem * float(stats.t.ppf(1 - risk / 2, self.seeds - 1))

    @property
    def ci95(self) -> float:
        return self.half_width(0.05)


def agreement(ours: Estimate, published: str) -> str:
    """A published number is one run, so it is held against where one more of ours would fall."""
    if ours.seeds < 2:
        return "not comparable: one seed has no spread"
    prediction = ours.ci95 * math.sqrt(ours.seeds + 1)
    rounding = 0.5 * 10.0 ** -len(published.partition(".")[2])
    return "agrees" if abs(float(published) - ours.mean) <= prediction + rounding else "differs"


def verdict(leads: Sequence[Estimate]) -> tuple[str, int]:
    """On the claim that every lead is above 0, and the index of the lead that decides it.

    Support needs all the 95% intervals above 0. One lead can contradict the claim alone, so there
    the risk is shared among them (Bonferroni).
    """
    lowest = [lead.mean - lead.ci95 for lead in leads]
    if all(bound > 0 for bound in lowest):
        return "supported", lowest.index(min(lowest))
    against = [i for i, x in enumerate(leads) if x.mean + x.half_width(0.05 / len(leads)) < 0]
    open_ones = against or [index for index, bound in enumerate(lowest) if not bound > 0]
    return "contradicted" if against else "undecided", min(open_ones, key=lambda i: leads[i].mean)
