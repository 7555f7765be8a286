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
MAX_SEEDS = 100
# A floor on the variance (the rule of three): with no errors in N images, the interval is still
# about 3 / N. It hardly widens the interval of a large test set.
PSEUDO_COUNT = 2
PERCENT = 100
# Where images count unequally, this key of the outcomes' `attrs` holds the greatest weight over
# the mean one. The images that might have gone the other way are taken to weigh that much.
HEAVIEST = "heaviest"


class Estimate(NamedTuple):
    mean: float  # NaN with no seed
    sem: float  # over the seeds; NaN with fewer than two
    seeds: int
    image_sem: float = 0  # what drawing other test images would add
    images: int = 0

    @classmethod
    def of(cls, outcomes: "Outcomes | pd.Series[float]") -> Self:
        """Return the estimate from the mean squares of a two-way layout: images by seeds."""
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
        unseen = PSEUDO_COUNT * (PERCENT * heaviest(outcomes)) ** 2 / images
        variance = max(by_image.var(ddof=1) - noise, 0) + unseen
        return cls(mean, sem, seeds, math.sqrt(variance / images), images)

    @classmethod
    def of_difference(cls, first: Outcomes, second: Outcomes) -> "Estimate":
        """Return `first` - `second`, paired by seed, and by image if both had the same ones."""
        seeds = first.columns.intersection(second.columns)
        first, second = first[seeds].astype(float), second[seeds].astype(float)
        if first.index.name == second.index.name and len(first) == len(second):
            return cls.of(weighing(first - second, max(heaviest(first), heaviest(second))))
        terms = cls.of(first), cls.of(second)
        return cls.of(first.mean() - second.mean())._replace(
            image_sem=math.hypot(*(term.image_sem for term in terms)),
            images=min((term.images for term in terms if term.images), default=0),
        )

    def half_width(self, risk: float) -> float:
        """Return half of Banerjee's conservative interval: a t quantile for each variance."""
        parts = ((self.sem, self.seeds), (self.image_sem, max(self.images, 2)))
        return math.hypot(*(sem * stdtrit(count - 1, 1 - risk / 2) for sem, count in parts))

    @property
    def ci95(self) -> float:
        return self.half_width(RISK)

    def sign(self, comparisons: int) -> int:
        """Return the mean's sign if it is significant among so many comparisons, else 0."""
        is_clear = abs(self.mean) > self.half_width(RISK / comparisons)
        return int(np.sign(self.mean)) if is_clear else 0

    def seeds_to_decide(self, comparisons: int) -> float:
        """Return how many seeds make this mean and spread significant; inf past `MAX_SEEDS`."""
        for seeds in range(self.seeds, MAX_SEEDS + 1):
            more = self._replace(sem=self.sem * math.sqrt(self.seeds / seeds), seeds=seeds)
            if more.sign(comparisons):
                return seeds
        return math.inf


def pooled(outcomes: Outcomes, groups: np.ndarray) -> Outcomes:
    """Return one row for each group of duplicate images, which are no independent evidence.

    The seeds' means stay as they are, and the rows' spread is the cluster-robust one.
    """
    if len(np.unique(groups)) == len(groups):
        return outcomes
    mean = outcomes.mean()
    sums = (outcomes - mean).groupby(groups).sum()
    rows = sums * len(sums) / len(groups) + mean
    rows.index.name = outcomes.index.name
    return weighing(rows, heaviest(outcomes))


def heaviest(outcomes: "Outcomes | pd.Series[float]") -> float:
    return float(outcomes.attrs.get(HEAVIEST, 1))


def weighing(outcomes: Outcomes, most: float) -> Outcomes:
    """Return `outcomes`, marked with the weight of their heaviest image."""
    outcomes.attrs[HEAVIEST] = most
    return outcomes


def equally_weighted(parts: Sequence[Outcomes]) -> Outcomes:
    """Return the rows of all parts, whose mean is that of the parts' means, whatever their sizes.

    Each row's distance from that mean is scaled by its weight, and so is its share of the variance.
    """
    if any(part.empty for part in parts):
        return Outcomes()
    mean = pd.concat([part.astype(float).mean() for part in parts], axis=1).mean(axis=1)
    if (images := sum(map(len, parts))) == len(parts):  # plain numbers, such as fusion's beta
        return mean.to_frame().T
    weights = [images / len(parts) / len(part) for part in parts]
    pairs = list(zip(parts, weights, strict=True))
    rows = pd.concat([(part - mean) * weight + mean for part, weight in pairs], ignore_index=True)
    rows.index.name = " ".join(str(part.index.name) for part in parts)
    return weighing(rows, max(heaviest(part) * weight for part, weight in pairs))


def comparisons_among(methods: int, splits: int) -> int:
    """Return the Bonferroni divisor for comparing each method with the baseline on each split."""
    # Only half of a two-sided risk can make a false winner, so one risk serves two splits.
    return max(methods - 1, 1) * math.ceil(splits / 2)


def over_seeds(frame: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Return the mean of `value` in each group, with an interval over the seeds alone."""
    groups = frame.groupby(list(by), sort=False)["value"]
    estimates = ((key, Estimate.of(values)) for key, values in groups)
    rows = [(*key, estimate.mean, estimate.ci95) for key, estimate in estimates]
    return pd.DataFrame(rows, columns=[*by, "mean", "ci95"])


def agreement(ours: Estimate, published: str) -> str:
    """Return "agrees" if the published number is in our 95% prediction interval, or "differs"."""
    if ours.seeds < 2:
        return "not comparable: one seed has no spread"
    # A published number is one run on the same images, so only the seeds' spread counts.
    prediction = ours._replace(image_sem=0).ci95 * math.sqrt(ours.seeds + 1)
    rounding = 0.5 * 10.0 ** -len(published.partition(".")[2])
    return "agrees" if abs(float(published) - ours.mean) <= prediction + rounding else "differs"


class Verdict(NamedTuple):
    outcome: str  # supported, contradicted or undecided
    deciding: int  # the index of the lead that decides it
    advice: str = ""  # what would decide it


def verdict(leads: Sequence[Estimate], comparisons: int = 1) -> Verdict:
    """Return the verdict on the claim that every lead is above 0."""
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
        return Verdict("undecided", deciding, f"even {MAX_SEEDS} seeds would not decide this lead")
    return Verdict("undecided", deciding, f"about {seeds} seeds would decide it")
