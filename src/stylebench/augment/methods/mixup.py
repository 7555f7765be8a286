"""Mixup (Zhang et al., ICLR 2018): blends two images and their labels."""

from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.augment.pairs import draw_partners, mix_targets, of_partners
from stylebench.core.batch import Batch, Resources, Transform
from stylebench.spec.methods import MixupSettings


def mixup(batch: Batch, partners: Tensor, weight: float) -> Batch:
    others = of_partners(batch.images, partners)
    images = torch.lerp(batch.images, others, weight, out=others)
    return Batch(images, mix_targets(batch, partners, weight))


def build(given: dict[str, Any], resources: Resources) -> Transform:
    settings = MixupSettings(**given)

    def transform(batch: Batch, rng: Generator) -> Batch:
        if rng.random() >= settings.p:
            return batch
        return mixup(batch, draw_partners(batch, rng), rng.beta(settings.alpha, settings.alpha))

    return transform
