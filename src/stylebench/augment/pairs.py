"""What the mixing transforms share.

In their equations x2 is an image of the batch, and x1 is its partner, `images[partners]`.
"""

import math
from typing import Self

from numpy.random import Generator
from torch import Tensor

from stylebench.core.batch import Batch
from stylebench.core.hardware import sent
from stylebench.core.window import Window


def draw_partners(batch: Batch, rng: Generator) -> Tensor:
    return sent(rng.permutation(len(batch.images)), batch.images.device)


def draw_blend(batch: Batch, alpha: float, rng: Generator) -> tuple[Tensor, Tensor]:
    """Returns partners, and each image's own share of a blend: (N, 1, 1, 1) draws of Beta."""
    kept = rng.beta(alpha, alpha, (len(batch.images), 1, 1, 1))
    return draw_partners(batch, rng), sent(kept, batch.images.device)


def of_partners(images: Tensor, partners: Tensor) -> Tensor:
    """`images[partners]`, copied row by row in the channels-last layout that batches have."""
    return images.permute(0, 2, 3, 1).index_select(0, partners).permute(0, 3, 1, 2)


def mix_targets(batch: Batch, partners: Tensor, weight: float | Tensor) -> Tensor:
    """Returns weight * the partner's targets + (1 - weight) * its own. `weight` may be (N, 1)."""
    return weight * batch.targets[partners] + (1 - weight) * batch.targets


class Box(Window):
    @classmethod
    def around(cls, y: int, x: int, area: float, height: int, width: int) -> Self:
        """Returns the box of StyleMix Eq. 10: `area` of the image, clipped at its edges."""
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
        """Returns lambda, the box's share of the image after clipping, which labels follow."""
        height, width = images.shape[2:]
        return self.area / (height * width)

    def paste(self, inside: Tensor, outside: Tensor) -> Tensor:
        pasted = outside.clone()
        pasted[self.region] = inside[self.region]
        return pasted
