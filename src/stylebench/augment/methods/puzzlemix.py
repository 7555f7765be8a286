"""Puzzle Mix (Kim, Choo and Song, ICML 2020): a mask and a transport that keep what is salient."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from stylebench.augment.graph_cut import cheapest_levels
from stylebench.augment.pairs import draw_partners, mix_targets
from stylebench.augment.transport import transport
from stylebench.core.batch import Batch, Resources, Scored, cross_entropy
from stylebench.core.hardware import sent, without_autocast
from stylebench.errors import StylebenchError
from stylebench.models.classifier import Classifier
from stylebench.spec.base import Count, NonNegative, Positive, Share

PART_INFO = {"side_multiple": 16, "extra_passes": 2}
GRIDS = (2, 4, 8, 16)
# Keeps a saliency map's total, and the prior's probabilities, above 0.
TINY_SALIENCY, TINY_CHANCE = 1e-20, 1e-8
# Keeps float16 gradients from vanishing. Only the saliency's proportions matter.
FLOAT16_SCALE = 1024

Score = Callable[[Tensor, Tensor], Scored]


class Salient(NamedTuple):
    saliency: Tensor  # (N, 1, H, W): the root mean square over colours of the loss's gradient
    loss: Tensor  # of the clean images


def saliency_of(
    model: Classifier, batch: Batch, score: Score = cross_entropy, trained_on: bool = False
) -> Salient:
    """Returns the images' saliency: in eval mode, unless this loss is `trained_on` as well."""
    images, was_training = batch.images.detach().requires_grad_(), model.training
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    # A compiled backward pass computes every gradient that it could be asked for.
    for weight in weights:
        weight.requires_grad_(trained_on)
    logits = model.train(was_training and trained_on)(images)
    model.train(was_training)
    for weight in weights:
        weight.requires_grad_()
    scale = FLOAT16_SCALE if logits.dtype == torch.float16 else 1
    loss = cross_entropy(logits, batch.targets).loss
    # Where that is the loss to train on, one backward pass serves both ends.
    shared = weights if trained_on and score is cross_entropy else []
    gradient, *of_shared = torch.autograd.grad(
        scale * loss, [images, *shared], retain_graph=trained_on and not shared
    )
    # A diverged network is for the trainer to report, by its loss.
    saliency = gradient.square().mean(1, keepdim=True).sqrt().nan_to_num(0, 0) + TINY_SALIENCY
    if shared:
        return Salient(saliency, _Differentiated.apply(loss.detach(), of_shared, scale, *shared))
    return Salient(saliency, score(logits, batch.targets).loss)


class _Differentiated(torch.autograd.Function):
    """A loss whose gradients for `weights`, times `scale`, are already known."""

    @staticmethod
    def forward(
        context: Any, loss: Tensor, gradients: Sequence[Tensor], scale: int, *weights: Tensor
    ) -> Tensor:
        context.gradients, context.scale = gradients, scale
        return loss.clone()

    @staticmethod
    def backward(context: Any, factor: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, None, *torch._foreach_mul(context.gradients, factor / context.scale)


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
    beta: float,
    gamma: float,
    eta: float,
    seam_pooling: int = 4,
) -> Tensor:
    """Returns the partner's share of each cell, (N, 1, G, G) in {0, 1/2, 1}; about `ratio`."""
    worth = functional.adaptive_avg_pool2d(saliency, grid)[:, 0]
    worth = worth / worth.sum((1, 2), keepdim=True)
    pooled = functional.avg_pool2d(images, math.gcd(seam_pooling, images.shape[2] // grid))
    sources = torch.stack([pooled, pooled[partners]])
    by_row, down = _seam_costs(sources, grid)
    by_column, across = (costs.mT for costs in _seam_costs(sources.mT, grid))
    beta /= 16 * grid
    # Showing the partner hides the image's own saliency, and stops hiding the partner's.
    of_showing = worth - worth[partners] + beta * gamma * (by_row + by_column)
    chances = np.array([(1 - ratio) ** 2, 2 * ratio * (1 - ratio), ratio**2])  # binomial
    prior = -np.log(chances + TINY_CHANCE) * eta / grid**2
    # The cut counts in halves, so its squared differences are four times the shares'.
    weights = (beta * (1 + gamma * seam) / 4 for seam in (down, across.mT))
    # In one copy, since each waits for the GPU.
    rows = torch.cat([of_showing, *weights], 1).nan_to_num().cpu().numpy()
    showing, of_down, of_across = np.split(rows, [grid, 2 * grid - 1], axis=1)
    costs = showing[:, None] * np.array([0, 0.5, 1])[:, None, None] + prior[:, None, None]
    levels = cheapest_levels(costs, of_down, of_across.mT)
    return sent(levels[:, None] / 2, images.device).to(images.dtype)


def puzzlemix(
    batch: Batch,
    saliency: Tensor,
    partners: Tensor,
    shares: Tensor,
    patch: int | Literal["cell"],
    distance_weight: float,
    half_shown: Literal["half", "full"] = "half",
) -> Batch:
    side = batch.images.shape[2]
    cell = side // shares.shape[2]
    patch = cell if patch == "cell" else math.gcd(patch, cell)
    both, of_both = (torch.cat([x, x[partners]]) for x in (batch.images, saliency))
    visible = torch.cat([1 - shares, shares])
    visible = visible.ceil() if half_shown == "full" else visible
    own, other = transport(both, of_both, visible, patch, distance_weight).chunk(2)
    images = own.lerp(other, functional.interpolate(shares, side))
    return Batch(images, mix_targets(batch, partners, shares.mean((2, 3))))


def binary_cross_entropy(logits: Tensor, targets: Tensor) -> Scored:
    """Returns the softmax's BCE. It is a mean over classes, so needs its own learning rate."""
    with without_autocast(logits.device):
        chances = logits.float().softmax(1)
        # The library's function raises on NaN; the sum below passes it on to the trainer.
        loss = functional.binary_cross_entropy(chances.nan_to_num(), targets.clamp(0, 1))
    return Scored(loss + 0 * chances.sum(), logits, targets)


def objective(
    model: Classifier,
    batch: Batch,
    rng: Generator,
    resources: Resources,
    p: Share = 1.0,
    alpha: Positive = 1.0,
    beta: NonNegative = 1.2,
    gamma: Share = 0.5,
    eta: NonNegative = 0.2,
    distance_weight: NonNegative = 0.8,
    clean_weight: NonNegative = 0.0,
    clean_until: Share = 1.0,
    seam_pooling: Count = 4,
    half_shown: Literal["half", "full"] = "half",
    patch: Count | Literal["cell"] = 4,
    loss: Literal["cross_entropy", "binary"] = "cross_entropy",
) -> Scored:
    height, width = batch.images.shape[2:]
    if height != width or width % max(GRIDS):
        raise StylebenchError(
            f"puzzlemix needs square images whose side is a multiple of {max(GRIDS)}, and these "
            f"are {height} x {width}."
        )
    score = binary_cross_entropy if loss == "binary" else cross_entropy
    if rng.random() >= p:
        return score(model(batch.images), batch.targets)
    clean_weight *= resources.progress.done < clean_until
    saliency, clean_loss = saliency_of(model, batch, score, clean_weight > 0)
    partners = draw_partners(batch, rng)
    grid, ratio = int(rng.choice(GRIDS)), rng.beta(alpha, alpha)
    shares = partner_shares(
        batch.images, saliency, partners, grid, ratio, beta, gamma, eta, seam_pooling
    )
    mixed = puzzlemix(batch, saliency, partners, shares, patch, distance_weight, half_shown)
    scored = score(model(mixed.images), mixed.targets)
    return scored._replace(loss=scored.loss + clean_weight * clean_loss) if clean_weight else scored
