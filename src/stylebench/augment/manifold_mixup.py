"""Manifold Mixup (Verma et al., ICML 2019): Mixup of the input or of a hidden feature map."""

from typing import Any

from numpy.random import Generator
from torch import Tensor

from stylebench.augment.pairs import draw_partners, mix_targets
from stylebench.core.batch import Batch, Objective, Resources, Scored, cross_entropy
from stylebench.models.classifier import Classifier
from stylebench.spec.methods import ManifoldMixupSettings

SITES = 3  # the input, after stage 1, after stage 2


def manifold_mixup(
    model: Classifier, batch: Batch, partners: Tensor, site: int, weight: float
) -> Scored:
    features = model.standardise(batch.images)
    for index, stage in enumerate(model.stages):
        features = stage(features.lerp(features[partners], weight) if index == site else features)
    return cross_entropy(model.head(features), mix_targets(batch, partners, weight))


def build(given: dict[str, Any], resources: Resources) -> Objective:
    settings = ManifoldMixupSettings(**given)

    def objective(model: Classifier, batch: Batch, rng: Generator) -> Scored:
        if rng.random() >= settings.p:
            return cross_entropy(model(batch.images), batch.targets)
        site, weight = int(rng.integers(SITES)), rng.beta(settings.alpha, settings.alpha)
        return manifold_mixup(model, batch, draw_partners(batch, rng), site, weight)

    return objective
