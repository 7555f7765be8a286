"""Chooses the most claims whose runs fit into a number of GPU-hours."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import LinearConstraint, milp


def most_within(
    hours: float, needs: Mapping[str, Sequence[str]], prices: Mapping[str, float]
) -> list[str]:
    """The largest set of claims whose steps cost at most `hours`; of several, the cheapest.

    `needs` gives each claim's steps, and `prices` each step's hours. Claims share steps, so this is
    an integer program, with one variable for each claim and then one for each step.
    """
    claims, column = list(needs), {step: len(needs) + n for n, step in enumerate(prices)}
    if not claims:
        return []
    pairs = [(n, column[step]) for n, claim in enumerate(claims) for step in needs[claim]]
    implied = np.zeros((len(pairs), len(claims) + len(prices)))  # a claim is at most each step
    for row, (claim, step) in zip(implied, pairs, strict=True):
        row[claim], row[step] = 1, -1
    cost = np.array([0] * len(claims) + list(prices.values()))
    # All the hours together weigh less than one claim.
    objective = cost / (cost.sum() + 1) - (np.arange(len(cost)) < len(claims))
    constraints = [LinearConstraint(implied, ub=0), LinearConstraint(cost, ub=hours)]
    result = milp(
        objective, integrality=1, bounds=(0, 1), constraints=constraints, options={"mip_rel_gap": 0}
    )
    return [claim for claim, chosen in zip(claims, result.x, strict=False) if chosen > 0.5]
