"""RandAugment (Cubuk et al., NeurIPS 2020), on torchvision's scale of 0 to 30."""

from functools import partial
from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field
from torch import Tensor

from stylebench.augment.operations import Space, apply_, by_chance, draw, space_of
from stylebench.core.batch import Batch
from stylebench.spec.base import Count, Share, Whole

PART_INFO = {"order": 10}
LEVELS, FURTHEST_SHIFT = 31, 150 / 331


def space_for(height: int, width: int) -> Space:
    return space_of(LEVELS, (FURTHEST_SHIFT * height, FURTHEST_SHIFT * width), 8)


def randaugment(count: int, magnitude: int, rng: Generator, images: Tensor) -> Tensor:
    """The uint8 images after `count` operations each, made in place."""
    space, levels = space_for(*images.shape[2:]), np.full(len(images), magnitude)
    for _ in range(count):
        apply_(images, space, *draw(space, levels, rng), "nearest")
    return images


def transform(
    batch: Batch,
    rng: Generator,
    p: Share = 1.0,
    operations: Count = 1,
    magnitude: Annotated[Whole, Field(le=30)] = 2,
) -> Batch:
    distort = partial(randaugment, operations, magnitude, rng)
    return Batch(by_chance(distort, batch.images, p, rng), batch.targets)
