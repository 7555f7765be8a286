"""Mixup (Zhang et al., ICLR 2018): blends two images and their labels."""

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.augment.pairs import draw_partners, mix_targets, of_partners
from stylebench.core.batch import Batch
from stylebench.spec.base import Positive, Share

PART_INFO = {"order": 30}


def mixup(batch: Batch, partners: Tensor, weight: float) -> Batch:
    others = of_partners(batch.images, partners)
    images = torch.lerp(batch.images, others, weight, out=others)
    return Batch(images, mix_targets(batch, partners, weight))


def transform(batch: Batch, rng: Generator, p: Share = 1.0, alpha: Positive = 1.0) -> Batch:
    if rng.random() >= p:
        return batch
    return mixup(batch, draw_partners(batch, rng), rng.beta(alpha, alpha))
