"""TrivialAugment (Müller and Hutter, ICCV 2021): one operation, at any strength of a wide range."""

from functools import partial

from numpy.random import Generator
from torch import Tensor

from stylebench.augment.operations import BLENDS, apply_, by_chance, draw, space_of, span
from stylebench.core.batch import Batch
from stylebench.spec.base import Share

PART_INFO = {"order": 10}
LEVELS, FURTHEST_SHIFT = 31, 32.0  # in pixels, whatever the image's size
WIDE = space_of(LEVELS, (FURTHEST_SHIFT, FURTHEST_SHIFT), 8) | {
    **dict.fromkeys(["ShearX", "ShearY", *BLENDS], span(0, 0.99, LEVELS)),
    "Rotate": span(0, 135, LEVELS),
    "Posterize": span(8, 2, LEVELS).round(),
}


def trivialaugment(rng: Generator, images: Tensor) -> Tensor:
    """Returns the uint8 images, changed in place."""
    levels = rng.integers(LEVELS, size=len(images))
    apply_(images, WIDE, *draw(WIDE, levels, rng), "nearest")
    return images


def transform(batch: Batch, rng: Generator, p: Share = 1.0) -> Batch:
    return Batch(by_chance(partial(trivialaugment, rng), batch.images, p, rng), batch.targets)
