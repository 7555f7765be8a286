"""CutMix (Yun et al., ICCV 2019): pastes a box of another image, and weighs the labels by area."""

from numpy.random import Generator
from torch import Tensor

from stylebench.augment.pairs import Box, draw_partners, mix_targets, of_partners
from stylebench.core.batch import Batch
from stylebench.spec.base import Positive, Share

PART_INFO = {"order": 40}


def cutmix(batch: Batch, partners: Tensor, box: Box) -> Batch:
    images = batch.images.clone()
    images[box.region] = of_partners(batch.images[box.region], partners)
    return Batch(images, mix_targets(batch, partners, box.share_of(images)))


def transform(batch: Batch, rng: Generator, p: Share = 0.5, alpha: Positive = 1.0) -> Batch:
    if rng.random() >= p:
        return batch
    return cutmix(batch, draw_partners(batch, rng), Box.draw(batch, alpha, rng))
