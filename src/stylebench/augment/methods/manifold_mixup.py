"""Manifold Mixup (Verma et al., ICML 2019): Mixup of the input or of a hidden feature map."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from torch import Tensor

from stylebench.augment.pairs import draw_partners, mix_targets
from stylebench.core.batch import Batch, Replayable, Scored, cross_entropy
from stylebench.core.fast_path import compiled
from stylebench.core.hardware import sent
from stylebench.models.classifier import Classifier
from stylebench.spec.base import Positive, Share

SITES = 3  # the input, after stage 1, after stage 2


def manifold_mixup(
    model: Classifier, batch: Batch, partners: Tensor, weights: Tensor | Sequence[float]
) -> Scored:
    """Returns the loss of the mix. `weights` are the partner's at each site; one is not 0.

    A CUDA graph can't choose a site, so it gets them as a tensor and mixes at every one.
    """
    features = model.standardise(batch.images)
    for index, stage in enumerate(model.stages):
        weight = weights[index] if index < SITES else 0
        if isinstance(weight, Tensor):
            features = _mixed_in_float32(features, partners, weight)
        elif weight:
            features = features.lerp(features[partners], weight)
        features = stage(features)
    return cross_entropy(model.head(features), mix_targets(batch, partners, sum(weights)))


@compiled("the mixing")
def _mixed_in_float32(features: Tensor, partners: Tensor, weight: Tensor) -> Tensor:
    """Returns the mixed features. In their own type, a tensor's weight would be rounded."""
    return features.float().lerp(features[partners].float(), weight).to(features.dtype)


class Objective(Replayable):
    def __init__(self, p: Share = 1.0, alpha: Positive = 1.0) -> None:
        super().__init__()
        self.p, self.alpha = p, alpha

    def _draw(self, batch: Batch, rng: Generator) -> tuple[Tensor, list[float]]:
        weights, alpha = [0.0] * SITES, self.alpha
        if rng.random() < self.p:
            site = int(rng.integers(SITES))
            weights[site] = rng.beta(alpha, alpha)
        return draw_partners(batch, rng), weights

    def draw(self, batch: Batch, rng: Generator) -> Sequence[Tensor]:
        partners, weights = self._draw(batch, rng)
        return partners, sent(np.array(weights, np.float32), partners.device)

    def score(self, model: Classifier, batch: Batch, drawn: Sequence[Tensor]) -> Scored:
        return manifold_mixup(model, batch, *drawn)

    def forward(self, model: Classifier, batch: Batch, rng: Generator) -> Scored:
        return manifold_mixup(model, batch, *self._draw(batch, rng))
