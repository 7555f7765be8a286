"""CutMix (Yun et al., ICCV 2019): pastes a box of another image, and weighs the labels by area."""

from typing import Any

from numpy.random import Generator
from torch import Tensor

from stylebench.augment.pairs import Box, draw_partners, mix_targets, of_partners
from stylebench.core.batch import Batch, Resources, Transform
from stylebench.spec.methods import CutMixSettings


def cutmix(batch: Batch, partners: Tensor, box: Box) -> Batch:
    images = batch.images.clone()
    images[box.region] = of_partners(batch.images[box.region], partners)
    return Batch(images, mix_targets(batch, partners, box.share_of(images)))


def build(given: dict[str, Any], resources: Resources) -> Transform:
    settings = CutMixSettings(**given)

    def transform(batch: Batch, rng: Generator) -> Batch:
        if rng.random() >= settings.p:
            return batch
        return cutmix(batch, draw_partners(batch, rng), Box.draw(batch, settings.alpha, rng))

    return transform
