"""What the mixing transforms share.

In their equations x2 is an image of the batch, and x1 is its partner, `images[partners]`.
"""

import math
from typing import NamedTuple, Self

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.core.batch import Batch


def draw_partners(batch: Batch, rng: Generator) -> Tensor:
    return torch.as_tensor(rng.permutation(len(batch.images)), device=batch.images.device)


def mix_targets(batch: Batch, partners: Tensor, weight: float | Tensor) -> Tensor:
    """weight y1 + (1 - weight) y2, with one weight for all or one for each image, (N, 1)."""
    return weight * batch.targets[partners] + (1 - weight) * batch.targets


class Box(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int

    @classmethod
    def around(cls, y: int, x: int, area: float, height: int, width: int) -> Self:
        """StyleMix Eq. 10: the image's shape at the share `area`, clipped at its edges."""
        half_height, half_width = (int(side * math.sqrt(area)) // 2 for side in (height, width))
        return cls(
            max(y - half_height, 0),
            min(y + half_height, height),
            max(x - half_width, 0),
            min(x + half_width, width),
        )

    @classmethod
    def draw(cls, batch: Batch, alpha: float, rng: Generator) -> Self:
        height, width = batch.images.shape[2:]
        y, x = int(rng.integers(height)), int(rng.integers(width))
        return cls.around(y, x, rng.beta(alpha, alpha), height, width)

    def share_of(self, images: Tensor) -> float:
        """Lambda: the area after clipping, which is what the label must follow."""
        height, width = images.shape[2:]
        return (self.bottom - self.top) * (self.right - self.left) / (height * width)

    def paste(self, inside: Tensor, outside: Tensor) -> Tensor:
        region = (..., slice(self.top, self.bottom), slice(self.left, self.right))
        pasted = outside.clone()
        pasted[region] = inside[region]
        return pasted
