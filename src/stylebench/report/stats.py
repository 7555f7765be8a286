"""Every interval and verdict of the tables, the ranking and the claims.

An accuracy would come out differently with other seeds and with other test images, so an interval
covers both. A verdict shares its risk among all the comparisons that were made (Bonferroni).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

# A measure's value on each test image, such as 100 or 0: images down, and seeds across. The name of
# its index says which images they are. What has no images, such as a time, is one row.
Outcomes = pd.DataFrame

RISK = 0.05
MOST_SEEDS = 100
# A test set in which no image goes the other way proves only that few would: this widens such an
# interval to about 3 / N, and a large set's hardly at all.
UNSEEN_IMAGES, FULL_MARKS = 2, 100


class Estimate(NamedTuple):
    mean: float  # NaN with no seed
    sem: float  # over the seeds; NaN with fewer than two
    seeds: int
    image_sem: float = 0  # what drawing other test images would add
    images: int = 0

    @classmethod
    def of(cls, outcomes: "Outcomes | pd.Series[float]") -> Self:
        """By the mean squares of a two-way layout with random images and seeds."""
        values = np.atleast_2d(outcomes.to_numpy(float))
        (images, seeds), nan = values.shape, math.nan
        if seeds < 2:
            return cls(float(values.mean()) if values.size else nan, nan, seeds)
        by_seed, by_image, mean = values.mean(0), values.mean(1), float(values.mean())
        sem = math.sqrt(by_seed.var(ddof=1) / seeds)
        if images < 2:
            return cls(mean, sem, seeds)
        # How seeds differ on single images shows in both margins, and the seeds' has counted it.
        residuals = values - by_seed - by_image[:, None] + mean
        noise = np.square(residuals).sum() / ((images - 1) * (seeds - 1)) / seeds
        variance = max(by_image.var(ddof=1) - noise, 0) + UNSEEN_IMAGES * FULL_MARKS**2 / images
        return cls(mean, sem, seeds, math.sqrt(variance / images), images)

    @classmethod
    def of_difference(cls, own: Outcomes, rival: Outcomes) -> "Estimate":
        """Paired by seed, and by image where both were tested on the same ones."""
        seeds = own.columns.intersection(rival.columns)
        own, rival = own[seeds].astype(float), rival[seeds].astype(float)
        if own.index.name == rival.index.name and len(own) == len(rival):
            return cls.of(own - rival)
        one, other = cls.of(own), cls.of(rival)
        return cls.of(own.mean() - rival.mean())._replace(
            image_sem=math.hypot(one.image_sem, other.image_sem),
            images=min(filter(None, (one.images, other.images)), default=0),
        )

    def half_width(self, risk: float) -> float:
        """Each part with its own t quantile, which errs on the wide side (Banerjee's interval)."""
        parts = ((self.sem, self.seeds), (self.image_sem, max(self.images, 2)))
        return math.hypot(*(sem * stdtrit(count - 1, 1 - risk / 2) for sem, count in parts))

    @property
    def ci95(self) -> float:
        return self.half_width(RISK)

    def sign(self, comparisons: int) -> int:
        """1 or -1 if it is clearly above or below 0, as one of so many comparisons; else 0."""
        is_clear = abs(self.mean) > self.half_width(RISK / comparisons)
        return int(np.sign(self.mean)) if is_clear else 0

    def seeds_to_decide(self, comparisons: int) -> float:
        """If its mean and its spread stay as they are. Infinite if `MOST_SEEDS` would not do."""
        for seeds in range(self.seeds, MOST_SEEDS + 1):
            more = self._replace(sem=self.sem * math.sqrt(self.seeds / seeds), seeds=seeds)
            if more.sign(comparisons):
                return seeds
        return math.inf


def pooled(outcomes: Outcomes, groups: np.ndarray) -> Outcomes:
    """One row for each group of copies, which are no independent evidence.

    The seeds' means stay as they are, and the rows' spread is the cluster-robust one.
    """
    if len(np.unique(groups)) == len(groups):
        return outcomes
    mean = outcomes.mean()
    sums = (outcomes - mean).groupby(groups).sum()
    rows = sums * len(sums) / len(groups) + mean
    rows.index.name = outcomes.index.name
    return rows


def comparisons_among(methods: int, splits: int) -> int:
    """Only half of a two-sided risk can make a false winner, so one risk serves two splits."""
    return max(methods - 1, 1) * math.ceil(splits / 2)


def over_seeds(frame: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """The mean of `value` for a chart's lines, whose points keep no outcomes by image."""
    groups = frame.groupby(list(by), sort=False)["value"]
    estimates = ((key, Estimate.of(values)) for key, values in groups)
    rows = [(*key, estimate.mean, estimate.ci95) for key, estimate in estimates]
    return pd.DataFrame(rows, columns=[*by, "mean", "ci95"])


def agreement(ours: Estimate, published: str) -> str:
    """A published number is one run on the same images, so only the seeds' spread counts."""
    if ours.seeds < 2:
        return "not comparable: one seed has no spread"
    prediction = ours._replace(image_sem=0).ci95 * math.sqrt(ours.seeds + 1)
    rounding = 0.5 * 10.0 ** -len(published.partition(".")[2])
    return "agrees" if abs(float(published) - ours.mean) <= prediction + rounding else "differs"


class Verdict(NamedTuple):
    outcome: str  # supported, contradicted or undecided
    deciding: int  # the index of the lead that decides it
    advice: str = ""  # what would decide it


def verdict(leads: Sequence[Estimate], comparisons: int = 1) -> Verdict:
    """On the claim that every lead is above 0."""
    comparisons = max(comparisons, len(leads))
    signs = [lead.sign(comparisons) for lead in leads]
    lowest = min(signs)
    doubtful = [index for index, sign in enumerate(signs) if sign == lowest]
    deciding = min(doubtful, key=lambda index: leads[index].mean)
    if lowest:
        return Verdict("supported" if lowest > 0 else "contradicted", deciding)
    if any(lead.seeds < 2 for lead in leads):
        return Verdict("undecided", deciding, "it needs at least 2 seeds")
    # One rival that is ahead would contradict it; support must beat them all.
    behind = [lead.seeds_to_decide(comparisons) for lead in leads if lead.mean < 0]
    seeds = min(behind, default=max(lead.seeds_to_decide(comparisons) for lead in leads))
    if math.isinf(seeds):
        return Verdict("undecided", deciding, f"even {MOST_SEEDS} seeds would not decide this lead")
    return Verdict("undecided", deciding, f"about {seeds} seeds would decide it")
