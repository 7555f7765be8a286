"""AugMix (Hendrycks et al., ICLR 2020): the answers for an image and two distortions must agree."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Annotated

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from torch import Tensor

from stylebench.augment import operations
from stylebench.core.batch import Batch, Replayable, Scored, cross_entropy
from stylebench.core.hardware import sent
from stylebench.models.classifier import Classifier
from stylebench.spec.base import Count, NonNegative, Share

PART_INFO = {"extra_passes": 6}
LEVELS, CHAINS, DEEPEST = 10, 3, 3


def space_for(height: int, width: int) -> operations.Space:
    """The paper's nine operations, which leave out those that ImageNet-C tests with."""
    space = operations.space_of(LEVELS, (height / 3, width / 3), 4)
    return {name: space[name] for name in space if name not in ("Identity", *operations.BLENDS)}


def augmix(images: Tensor, severity: int, rng: Generator) -> Tensor:
    """Blends each uint8 image with a mixture of three chains of one to three operations."""
    count, space = len(images), space_for(*images.shape[2:])
    chains = images.repeat(CHAINS, 1, 1, 1)
    depths = rng.integers(1, DEEPEST + 1, len(chains))
    for depth in range(DEEPEST):
        names, magnitudes = operations.draw(space, rng.integers(severity, size=len(chains)), rng)
        names = np.where(depth < depths, names, "Identity")
        operations.apply_(chains, space, names, magnitudes, "bilinear")
    kept = rng.random(count)  # Beta(1, 1)
    weights = np.vstack([kept, (1 - kept) * rng.dirichlet([1] * CHAINS, count).T])
    of_image, *of_chains = sent(np.float32(weights), images.device)[:, :, None, None, None]
    mixed: Tensor = of_image * images
    for weight, chain in zip(of_chains, chains.split(count), strict=True):
        mixed.addcmul_(weight, chain)
    return mixed.byte()  # truncated, as torchvision's is


def jensen_shannon(logits: Tensor) -> Tensor:
    """Returns the views' mean KL divergence from their mean, for (views, N, classes) logits."""
    logs = logits.float().log_softmax(2)
    of_mean = logs.logsumexp(0) - math.log(len(logs))
    return (logs.exp() * (logs - of_mean)).sum(2).mean()


class Objective(Replayable):
    def __init__(
        self,
        p: Share = 1.0,
        severity: Annotated[Count, Field(le=10)] = 3,
        consistency_weight: NonNegative = 12.0,
    ) -> None:
        super().__init__()
        self.p, self.severity, self.consistency_weight = p, severity, consistency_weight

    def draw(self, batch: Batch, rng: Generator) -> Sequence[Tensor]:
        """Returns the batch's two distorted views, concatenated."""
        distort = partial(augmix, severity=self.severity, rng=rng)
        return [operations.by_chance(distort, torch.cat([batch.images] * 2), self.p, rng)]

    def score(self, model: Classifier, batch: Batch, drawn: Sequence[Tensor]) -> Scored:
        logits = model(torch.cat([batch.images, *drawn])).unflatten(0, (3, -1))
        clean = cross_entropy(logits[0], batch.targets)
        divergence = jensen_shannon(logits)
        return clean._replace(loss=clean.loss + self.consistency_weight * divergence)
