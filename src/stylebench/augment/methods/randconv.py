"""Random convolutions (Xu et al., ICLR 2021): a random filter changes textures and keeps shapes."""

import numpy as np
from numpy.random import Generator
from torch.nn.functional import conv2d

from stylebench.core.batch import Batch, Resources
from stylebench.core.hardware import sent
from stylebench.spec.base import Share

PART_INFO = {"order": 15}
KERNEL_SIDES = (1, 3, 5, 7)


def transform(
    batch: Batch, rng: Generator, resources: Resources, p: Share = 0.5, mix: bool = False
) -> Batch:
    """One filter a batch. It keeps the variance of standardised images, so it acts on those."""
    if rng.random() >= p:
        return batch
    side = int(rng.choice(KERNEL_SIDES))
    kernel = rng.normal(0, (3 * side**2) ** -0.5, (3, 3, side, side)).astype(np.float32)
    mean, std = resources.mean_colour[:, None, None], resources.std[:, None, None]
    filtered = conv2d((batch.images - mean) / std, sent(kernel, mean.device), padding=side // 2)
    images = (filtered * std + mean).lerp(batch.images, rng.random() if mix else 0)
    return Batch(images.clamp(0, 1), batch.targets)
