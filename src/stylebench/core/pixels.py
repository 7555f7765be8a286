"""Images are stored as uint8 and computed on as floats in [0, 1]."""

import torch
from torch import Tensor


def to_float(images: Tensor, device: torch.device | None = None) -> Tensor:
    return images.to(device, memory_format=torch.channels_last) / 255


def to_uint8(images: Tensor) -> Tensor:
    return (images * 255).round().to(torch.uint8)
