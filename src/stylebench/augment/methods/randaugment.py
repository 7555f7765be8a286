"""RandAugment (Cubuk et al., NeurIPS 2020), on torchvision's scale of 0 to 30."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from torch import Tensor

from stylebench.augment import operations
from stylebench.core.batch import Batch, Resources, Transform
from stylebench.spec.methods import RandAugmentSettings

LEVELS, FURTHEST_SHIFT = 31, 150 / 331


def space_for(height: int, width: int) -> operations.Space:
    return operations.space_of(LEVELS, (FURTHEST_SHIFT * height, FURTHEST_SHIFT * width), 8)


def randaugment(settings: RandAugmentSettings, rng: Generator, images: Tensor) -> Tensor:
    """In place, on uint8 images."""
    space, levels = space_for(*images.shape[2:]), np.full(len(images), settings.magnitude)
    for _ in range(settings.operations):
        operations.apply_(images, space, *operations.draw(space, levels, rng), "nearest")
    return images


def build(given: dict[str, Any], resources: Resources) -> Transform:
    settings = RandAugmentSettings(**given)

    def transform(batch: Batch, rng: Generator) -> Batch:
        distort = partial(randaugment, settings, rng)
        return Batch(operations.by_chance(distort, batch.images, settings.p, rng), batch.targets)

    return transform
