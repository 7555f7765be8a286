"""Ranks an experiment's methods, and says in plain words which differences are within noise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from stylebench.report.captions import estimate_text
from stylebench.report.stats import Estimate, Outcomes, comparisons_among, verdict
from stylebench.spec.recipe import BASELINE


class Lead(NamedTuple):
    """How far one method is ahead of another, in points of accuracy."""

    points: Estimate
    comparisons: int  # how many are made, this one among them

    @property
    def verdict(self) -> str:
        if self.points.seeds < 2:
            return "too few seeds"
        return {1: "better", 0: "within noise", -1: "worse"}[self.points.sign(self.comparisons)]


class RankedMethod(NamedTuple):
    rank: int
    method: str
    top1: Estimate
    lead: Lead | None  # over the reference, which has none


@dataclass(frozen=True)
class Ranking:
    outcomes: Mapping[str, Outcomes]
    comparisons: int = 1  # in the whole experiment, where it has more than this split

    @property
    def order(self) -> "pd.Series[float]":
        """Each method's mean, highest first."""
        means = {method: outcomes.to_numpy().mean() for method, outcomes in self.outcomes.items()}
        return pd.Series(means).round(9).sort_values(ascending=False, kind="stable")

    @property
    def reference(self) -> str:
        return BASELINE if BASELINE in self.outcomes else str(self.order.index[0])

    def lead(self, method: str, rival: str) -> Lead:
        methods = len(self.outcomes)
        comparisons = max(self.comparisons, comparisons_among(methods, 1))
        if rival != BASELINE:  # the first was chosen for its score, so any pair could be this one
            comparisons = math.ceil(comparisons * methods / 2)
        return Lead(
            Estimate.of_difference(self.outcomes[method], self.outcomes[rival]), comparisons
        )

    @property
    def rows(self) -> list[RankedMethod]:
        reference, ranks = self.reference, self.order.rank(method="min", ascending=False)
        return [
            RankedMethod(
                int(rank),
                method,
                Estimate.of(self.outcomes[method]),
                None if method == reference else self.lead(method, reference),
            )
            for method, rank in zip(map(str, ranks.index), ranks, strict=True)
        ]

    def in_words(self) -> list[str]:
        """Return the ranking as sentences, of which the first is the headline."""
        (first, *others), reference = self.rows, self.reference
        best = f"{estimate_text(first.top1.mean, first.top1.ci95)}%"
        if not others:
            return [f"{first.method} scores {best}."]
        leads = {p.method: p.lead for p in (first, *others) if p.lead}
        better, noise, worse, few = (
            [method for method, lead in leads.items() if lead.verdict == kind]
            for kind in ("better", "within noise", "worse", "too few seeds")
        )
        if len(few) == len(leads):
            tied = [p.method for p in (first, *others) if p.rank == first.rank]
            highest = f"The highest score is {best}, by {_listed(tied)}."
            return ["There are too few seeds to tell these methods apart.", highest]
        words = [f"No method is clearly better than {reference}."]
        if reference != BASELINE:  # it is the reference for being the first
            doubt = ", but not clearly" if len(worse) < len(leads) else ""
            words = [f"{reference} ranks first{doubt}."]
        if better:
            gain = leads[better[0]].points
            verb = "beats" if len(better) == 1 else "beat"
            words = [
                f"{_listed(better)} {verb} {reference}.",
                f"The lead of {better[0]} is {estimate_text(gain.mean, gain.ci95)} points.",
            ]
            close = [
                p.method for p in others if self.lead(first.method, p.method).verdict != "better"
            ]
            if close:
                words += [f"{first.method} ranks first, but not clearly above {_listed(close)}."]
        if first.lead and first.method in noise:
            advice = verdict([first.lead.points], first.lead.comparisons).advice
            words += [f"{first.method} scores highest; {advice}."]
        words += [f"Within noise of {reference}: {_listed(noise)}."] if noise else []
        words += [f"Worse than {reference}: {_listed(worse)}."] if worse else []
        return words + ([f"Too few seeds to tell: {_listed(few)}."] if few else [])


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
