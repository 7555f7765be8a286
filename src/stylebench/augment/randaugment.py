"""RandAugment (Cubuk et al., NeurIPS 2020), on torchvision's scale of 0 to 30."""

from typing import Any

import numpy as np
from numpy.random import Generator

from stylebench.augment import operations
from stylebench.core.batch import Batch, Resources, Transform
from stylebench.core.hardware import sent
from stylebench.core.pixels import to_float, to_uint8
from stylebench.spec.methods import RandAugmentSettings

LEVELS, FURTHEST_SHIFT = 31, 150 / 331


def space_for(height: int, width: int) -> operations.Space:
    return operations.space_of(LEVELS, (FURTHEST_SHIFT * height, FURTHEST_SHIFT * width), 8)


def build(given: dict[str, Any], resources: Resources) -> Transform:
    settings = RandAugmentSettings(**given)

    def transform(batch: Batch, rng: Generator) -> Batch:
        count, space = len(batch.images), space_for(*batch.images.shape[2:])
        chosen = sent(rng.random((count, 1, 1, 1)) < settings.p, batch.images.device)
        images = to_uint8(batch.images).contiguous()
        for _ in range(settings.operations):
            drawn = operations.draw(space, np.full(count, settings.magnitude), rng)
            operations.apply_(images, space, *drawn, "nearest")
        return Batch(to_float(images).where(chosen, batch.images), batch.targets)

    return transform
