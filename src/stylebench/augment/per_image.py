"""Applies one of torchvision's random policies, which draw once for all that they are given."""

from collections.abc import Callable

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.core.pixels import to_float, to_uint8
from stylebench.core.streams import drawing_from


def per_image(
    policy: Callable[[Tensor], Tensor], images: Tensor, p: float, rng: Generator
) -> Tensor:
    """On 8-bit pixels, for which posterising and equalising are defined."""
    chosen = rng.random(len(images)) < p
    with drawing_from(rng):
        changed = [
            to_float(policy(to_uint8(image[None]))) if is_chosen else image[None]
            for image, is_chosen in zip(images, chosen, strict=True)
        ]
    return torch.cat(changed)
