"""The traditional augmentation: a crop from the zero-padded image, and a horizontal flip."""

from dataclasses import dataclass

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import pad

from stylebench.core.batch import Batch
from stylebench.core.hardware import sent


def crop_flip(
    images: Tensor, padding: int, corners: Tensor, flipped: Tensor, trim: int = 0
) -> Tensor:
    """Returns the crops at `corners`, (N, 2) tops and lefts after padding; `flipped` is (N,)."""
    count, _, height, width = images.shape
    lengths = (count, height - trim, width - trim)
    image, down, across = (torch.arange(n, device=images.device) for n in lengths)
    rows = corners[:, :1] + down
    columns = corners[:, 1:] + torch.where(flipped[:, None], across.flip(0), across)
    padded = pad(images, [padding] * 4).permute(0, 2, 3, 1)
    return padded[image[:, None, None], rows[:, :, None], columns[:, None]].permute(0, 3, 1, 2)


@dataclass(frozen=True)
class CropFlip:
    padding: int
    flip: bool
    trim: int = 0  # how much smaller than the image its crop is

    def __call__(self, batch: Batch, rng: Generator) -> Batch:
        count, device = len(batch.images), batch.images.device
        corners = sent(rng.integers(2 * self.padding + self.trim + 1, size=(count, 2)), device)
        flipped = sent((rng.random(count) < 0.5) & self.flip, device)
        return batch._replace(
            images=crop_flip(batch.images, self.padding, corners, flipped, self.trim)
        )
