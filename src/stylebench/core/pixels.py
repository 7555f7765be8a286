"""Images are stored as uint8 and computed on as floats in [0, 1]."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import interpolate


def to_float(images: Tensor, device: torch.device | None = None) -> Tensor:
    # Only a copy from the host is safe without waiting for it.
    moved = images.to(device, memory_format=torch.channels_last, non_blocking=images.is_cpu)
    return moved / 255


def to_uint8(images: Tensor) -> Tensor:
    return (images * 255).round_().to(torch.uint8)


def resample(images: Tensor, shape: Sequence[int]) -> Tensor:
    """Returns `images` resized to `shape`, bilinearly and with antialiasing."""
    if images.shape[2:] == tuple(shape):
        return images
    if not (images.is_cpu or images.is_floating_point()):  # only the CPU resizes 8-bit pixels
        return to_uint8(resample(to_float(images), shape))
    resized: Tensor = interpolate(images, tuple(shape), mode="bilinear", antialias=True)
    return resized
