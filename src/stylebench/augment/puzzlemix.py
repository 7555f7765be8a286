"""Puzzle Mix (Kim, Choo and Song, ICML 2020): a mask and a transport that keep what is salient."""

import math
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from scipy.stats import binom
from torch import Tensor
from torch.nn import functional

from stylebench.augment.graph_cut import cheapest_levels
from stylebench.augment.pairs import draw_partners, mix_targets
from stylebench.augment.transport import transport
from stylebench.core.batch import Batch, Objective, Resources, Scored, cross_entropy
from stylebench.core.hardware import without_autocast
from stylebench.errors import StylebenchError
from stylebench.models.classifier import Classifier
from stylebench.spec.methods import PuzzleMixSettings

GRIDS = (2, 4, 8, 16)
SEAM_POOLING = 4
# Keeps a saliency map's total, and the prior's probabilities, above 0.
TINY_SALIENCY, TINY_CHANCE = 1e-20, 1e-8


def saliency_of(model: Classifier, batch: Batch, trained_on: bool = False) -> tuple[Tensor, Tensor]:
    """(N, 1, H, W), the root mean square over colours of the loss's gradient; and the logits.

    The network is in eval mode for this, unless those logits are `trained_on` as well.
    """
    images, was_training = batch.images.detach().requires_grad_(), model.training
    logits = model.train(was_training and trained_on)(images)
    model.train(was_training)
    loss = cross_entropy(logits, batch.targets).loss
    (gradient,) = torch.autograd.grad(loss, images, retain_graph=trained_on)
    # A diverged network is for the trainer to report, by its loss.
    return gradient.square().mean(1, keepdim=True).sqrt().nan_to_num(0, 0) + TINY_SALIENCY, logits


def _seam_costs(sources: Tensor, grid: int) -> tuple[Tensor, Tensor]:
    """The colour jumps between each cell and the one below it, for (2, N, 3, H, W) `sources`.

    With z the share of source 1, they come to z x the first result, (N, G, G), and
    (z - z')^2 x the second, (N, G - 1, G), up to a constant.
    """
    cell = sources.shape[3] // grid
    above, below = sources[:, :, :, cell - 1 : -1 : cell], sources[:, :, :, cell::cell]
    j00, j01, j10, j11 = (
        (above[i] - below[j]).abs().mean(1).unflatten(2, (grid, cell)).mean(3)
        for i, j in product((0, 1), repeat=2)
    )
    of_upper, of_lower = (j10 + j11 - j00 - j01) / 2, (j01 + j11 - j00 - j10) / 2
    by_cell = functional.pad(of_upper, (0, 0, 0, 1)) + functional.pad(of_lower, (0, 0, 1, 0))
    return by_cell, (j01 + j10 - j00 - j11) / 2


def partner_shares(
    images: Tensor,
    saliency: Tensor,
    partners: Tensor,
    grid: int,
    ratio: float,
    settings: PuzzleMixSettings,
) -> Tensor:
    """(N, 1, G, G) in {0, 1/2, 1}: how much of each cell is the partner's; about `ratio` in all."""
    worth = functional.adaptive_avg_pool2d(saliency, grid)[:, 0]
    worth = worth / worth.sum((1, 2), keepdim=True)
    pooled = functional.avg_pool2d(images, math.gcd(SEAM_POOLING, images.shape[2] // grid))
    sources = torch.stack([pooled, pooled[partners]])
    by_row, down = _seam_costs(sources, grid)
    by_column, across = (costs.mT for costs in _seam_costs(sources.mT, grid))
    beta = settings.beta / (16 * grid)
    # Showing the partner hides the image's own saliency, and stops hiding the partner's.
    of_showing = worth - worth[partners] + beta * settings.gamma * (by_row + by_column)
    prior = -np.log(binom.pmf([0, 1, 2], 2, ratio) + TINY_CHANCE) * settings.eta / grid**2
    costs = of_showing.cpu().numpy()[:, None] * np.array([0, 0.5, 1])[:, None, None]
    # The cut counts in halves, so its squared differences are four times the shares'.
    weights = ((beta * (1 + settings.gamma * seam) / 4).cpu().numpy() for seam in (down, across))
    levels = np.stack(list(map(cheapest_levels, costs + prior[:, None, None], *weights)))
    return torch.as_tensor(levels[:, None] / 2).to(images)


def puzzlemix(
    batch: Batch, saliency: Tensor, partners: Tensor, shares: Tensor, settings: PuzzleMixSettings
) -> Batch:
    side = batch.images.shape[2]
    cell = side // shares.shape[2]
    patch = cell if settings.patch == "cell" else math.gcd(settings.patch, cell)
    weight = settings.distance_weight
    own = transport(batch.images, saliency, 1 - shares, patch, weight)
    other = transport(batch.images[partners], saliency[partners], shares, patch, weight)
    images = own.lerp(other, functional.interpolate(shares, side))
    return Batch(images, mix_targets(batch, partners, shares.mean((2, 3))))


def binary_cross_entropy(logits: Tensor, targets: Tensor) -> Scored:
    """Of the softmax, averaged over classes too, so it needs its own learning rate."""
    with without_autocast(logits.device):
        chances = logits.float().softmax(1)
        # The library's function raises on NaN; the sum below passes it on to the trainer.
        loss = functional.binary_cross_entropy(chances.nan_to_num(), targets.clamp(0, 1))
    return Scored(loss + 0 * chances.sum(), logits, targets)


def build(given: dict[str, Any], resources: Resources) -> Objective:
    settings = PuzzleMixSettings(**given)
    score = binary_cross_entropy if settings.loss == "binary" else cross_entropy

    def objective(model: Classifier, batch: Batch, rng: Generator) -> Scored:
        height, width = batch.images.shape[2:]
        if height != width or width % max(GRIDS):
            raise StylebenchError(
                f"puzzlemix needs square images whose side is a multiple of {max(GRIDS)}, and "
                f"these are {height} x {width}."
            )
        if rng.random() >= settings.p:
            return score(model(batch.images), batch.targets)
        saliency, clean_logits = saliency_of(model, batch, trained_on=settings.clean_weight > 0)
        partners = draw_partners(batch, rng)
        grid, ratio = int(rng.choice(GRIDS)), rng.beta(settings.alpha, settings.alpha)
        shares = partner_shares(batch.images, saliency, partners, grid, ratio, settings)
        mixed = puzzlemix(batch, saliency, partners, shares, settings)
        scored = score(model(mixed.images), mixed.targets)
        if not settings.clean_weight:
            return scored
        clean_loss = score(clean_logits, batch.targets).loss
        return scored._replace(loss=scored.loss + settings.clean_weight * clean_loss)

    return objective
