"""Ranks an experiment's methods, and says in plain words which differences are within noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import pandas as pd

from stylebench.report.judgement import Estimate
from stylebench.report.tables import estimate_text
from stylebench.spec.experiment import BASELINE

# 100 where a test image is classified rightly and 0 where not: images down, and seeds across.
Outcomes = pd.DataFrame


class Lead(NamedTuple):
    """Of one method over another, in points."""

    over_seeds: Estimate
    over_images: Estimate

    @classmethod
    def of(cls, own: Outcomes, rival: Outcomes) -> Self:
        paired = (own - rival).dropna(axis=1)
        return cls(Estimate.of(paired.mean()), Estimate.of(paired.mean(axis=1)))

    @property
    def verdict(self) -> str:
        """On a small test set all seeds may agree on one image, so the images must agree too."""
        if self.over_seeds.seeds < 2:
            return "too few seeds"
        if not all(abs(estimate.mean) > estimate.ci95 for estimate in self):
            return "within noise"
        return "better" if self.over_seeds.mean > 0 else "worse"


class Place(NamedTuple):
    rank: int
    method: str
    top1: Estimate
    lead: Lead | None  # over the reference, which has none


@dataclass(frozen=True)
class Ranking:
    outcomes: Mapping[str, Outcomes]

    @property
    def order(self) -> "pd.Series[float]":
        means = pd.Series({method: own.to_numpy().mean() for method, own in self.outcomes.items()})
        return means.round(9).sort_values(ascending=False, kind="stable")

    @property
    def reference(self) -> str:
        return BASELINE if BASELINE in self.outcomes else str(self.order.index[0])

    def lead(self, method: str, rival: str) -> Lead:
        return Lead.of(self.outcomes[method], self.outcomes[rival])

    @property
    def places(self) -> list[Place]:
        reference, ranks = self.reference, self.order.rank(method="min", ascending=False)
        return [
            Place(
                int(rank),
                method,
                Estimate.of(self.outcomes[method].mean()),
                None if method == reference else self.lead(method, reference),
            )
            for method, rank in zip(map(str, ranks.index), ranks, strict=True)
        ]

    def in_words(self) -> list[str]:
        """The headline, then the rest."""
        (first, *others), reference = self.places, self.reference
        best = f"{estimate_text(first.top1.mean, first.top1.ci95)}%"
        if not others:
            return [f"{first.method} scores {best}."]
        leads = {p.method: p.lead for p in (first, *others) if p.lead}
        better, noise, worse, few = (
            [method for method, lead in leads.items() if lead.verdict == verdict]
            for verdict in ("better", "within noise", "worse", "too few seeds")
        )
        if len(few) == len(leads):
            tied = [p.method for p in (first, *others) if p.rank == first.rank]
            highest = f"The highest score is {best}, by {_listed(tied)}."
            return ["There are too few seeds to tell these methods apart.", highest]
        words = [f"No method is clearly better than {reference}."]
        if reference != BASELINE:  # it is the reference for being the first
            words = [f"{reference} ranks first{', but not clearly' * (len(worse) < len(leads))}."]
        if better:
            gain = leads[better[0]].over_seeds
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
        words += [f"Within noise of {reference}: {_listed(noise)}."] if noise else []
        words += [f"Worse than {reference}: {_listed(worse)}."] if worse else []
        return words + ([f"Too few seeds to tell: {_listed(few)}."] if few else [])


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
