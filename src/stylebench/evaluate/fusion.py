"""Fusion inference (STDA-inf Eq. 6), as arithmetic on stored logits."""

from typing import NamedTuple

import torch
from torch import Tensor

# Descending, so that a tie goes to the beta that gives the original image the most weight.
BETAS = [step / 100 for step in range(100, -1, -1)]


def fuse(base: Tensor, average: Tensor, beta: float) -> Tensor:
    return beta * base + (1 - beta) * average


def sweep(base: Tensor, stylised: Tensor, labels: Tensor) -> Tensor:
    """Returns whether each fused prediction is right, (betas, N). `stylised` is (m, N, classes)."""
    average = stylised.mean(0)
    return torch.stack([fuse(base, average, beta).argmax(1) == labels for beta in BETAS])


class Chosen(NamedTuple):
    hits: Tensor  # (N,)
    beta: float  # where two halves choose, the mean of their choices


def cross_fit(correct: Tensor) -> Chosen:
    """Scores the odd images with the beta that is best on the even ones, and vice versa."""
    even, odd = correct[:, 0::2], correct[:, 1::2]
    best_on_even, best_on_odd = int(even.sum(1).argmax()), int(odd.sum(1).argmax())
    scored = correct[best_on_odd].clone()
    scored[1::2] = odd[best_on_even]
    return Chosen(scored, (BETAS[best_on_even] + BETAS[best_on_odd]) / 2)


def tuned_on_the_test_set(correct: Tensor) -> Chosen:
    """Scores all images with the beta that is best on them: the authors' optimistic protocol."""
    best = int(correct.sum(1).argmax())
    return Chosen(correct[best].clone(), BETAS[best])
