"""Moves images to the stylising resolution and back."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from stylebench.core.hardware import images_at_a_time
from stylebench.core.pixels import to_float
from stylebench.core.window import Window
from stylebench.data.images import Images, chunks

CHUNK = 64


def working_shape(shape: Sequence[int], size: int | None) -> tuple[int, int]:
    """Returns `shape` scaled to the short side `size`, or unchanged if that is None."""
    height, width = shape
    scale = 1 if size is None else size / min(shape)
    return round(height * scale), round(width * scale)


def resize(images: Tensor, shape: Sequence[int]) -> Tensor:
    """Returns `images` resized bilinearly without antialiasing, as the StyleMix authors do."""
    if images.shape[2:] == tuple(shape):
        return images
    resized: Tensor = interpolate(images, tuple(shape), mode="bilinear")
    return resized


def read_for(window: Window, shape: Sequence[int], source: Sequence[int]) -> Window:
    """Returns the region of a `source` image that resizing to `shape` reads for `window`."""

    def span(first: int, end: int, side: int, old: int) -> tuple[int, int]:
        low, high = (Fraction((2 * at + 1) * old - side, 2 * side) for at in (first, end - 1))
        return max(math.floor(low), 0), min(math.ceil(high) + 1, old)

    top, bottom, left, right = window
    return Window(*span(top, bottom, shape[0], source[0]), *span(left, right, shape[1], source[1]))


def read_stride(shape: Sequence[int], source: Sequence[int]) -> int:
    """Returns the stride at which `resize` reads `source`: 1, or an odd factor as in 224 to 32."""
    factor = source[0] // shape[0]
    return factor if factor % 2 and [factor * side for side in shape] == list(source) else 1


def at_size(images: Tensor, size: int | None) -> Tensor:
    return resize(images, working_shape(images.shape[2:], size))


def chunks_at_size(images: Images, size: int | None, device: torch.device) -> Iterator[Tensor]:
    """Yields uint8 `images` in chunks, as floats on `device` with the short side `size`."""
    count = min(CHUNK, images_at_a_time(device, working_shape(images[:1].shape[2:], size)))
    return (at_size(to_float(chunk, device), size) for chunk in chunks(images, count))
