"""Cutout (DeVries and Taylor, 2017): one square of each image turns the data's mean colour."""

from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.core.batch import Batch, Resources, Transform
from stylebench.core.hardware import sent
from stylebench.spec.methods import CutoutSettings


def squares(centres: Tensor, size: int, height: int, width: int) -> Tensor:
    """(N, 1, H, W) masks. A centre may lie anywhere, so a square may hang over the edge."""
    top, left = (centres - size // 2).T[:, :, None]
    down = torch.arange(height, device=centres.device) - top
    across = torch.arange(width, device=centres.device) - left
    rows, columns = (down >= 0) & (down < size), (across >= 0) & (across < size)
    return torch.logical_and(rows[:, None, :, None], columns[:, None, None, :])


def build(given: dict[str, Any], resources: Resources) -> Transform:
    settings = CutoutSettings(**given)
    fill = resources.mean_colour.to(resources.device)[:, None, None]

    def transform(batch: Batch, rng: Generator) -> Batch:
        count, _, height, width = batch.images.shape
        centres = sent(rng.integers((height, width), size=(count, 2)), fill.device)
        chosen = sent(rng.random((count, 1, 1, 1)) < settings.p, fill.device)
        covered = chosen & squares(centres, settings.size, height, width)
        return Batch(batch.images.where(~covered, fill), batch.targets)

    return transform
