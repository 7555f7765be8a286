"""Cutout (DeVries and Taylor, 2017): one square of each image turns the data's mean colour."""

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.core.batch import Batch, Resources
from stylebench.core.hardware import sent
from stylebench.spec.base import Pixels, Share

PART_INFO = {"order": 20}


def squares(centres: Tensor, size: int, height: int, width: int) -> Tensor:
    """Returns (N, 1, H, W) masks of squares at `centres`, which may hang over the edge."""
    top, left = (centres - size // 2).T[:, :, None]
    down = torch.arange(height, device=centres.device) - top
    across = torch.arange(width, device=centres.device) - left
    rows, columns = (down >= 0) & (down < size), (across >= 0) & (across < size)
    return torch.logical_and(rows[:, None, :, None], columns[:, None, None, :])


def transform(
    batch: Batch, rng: Generator, resources: Resources, p: Share = 1.0, size: Pixels = 16
) -> Batch:
    count, _, height, width = batch.images.shape
    centres = sent(rng.integers((height, width), size=(count, 2)), resources.device)
    chosen = sent(rng.random((count, 1, 1, 1)) < p, resources.device)
    covered = chosen & squares(centres, size, height, width)
    return Batch(batch.images.where(~covered, resources.mean_colour[:, None, None]), batch.targets)
