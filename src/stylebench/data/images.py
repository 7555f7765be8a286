"""What can be done with a split's images, whether they are in memory or streamed."""

from collections.abc import Iterator

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.core.pixels import resample
from stylebench.data.packed import PackedImages
from stylebench.data.raw import RawImages

Images = Tensor | PackedImages | RawImages

MOST_ASPECT = 4 / 3
CROP_ATTEMPTS = 10


def chunks(images: Images, size: int, rows: slice = slice(None)) -> Iterator[Tensor]:
    start, stop, _ = rows.indices(len(images))
    return (images[first : min(first + size, stop)] for first in range(start, stop, size))


def draw_window(height: int, width: int, least_area: float, rng: Generator) -> tuple[slice, slice]:
    """The random resized crop's window: a uniform area and a log-uniform aspect that fit."""
    for _ in range(CROP_ATTEMPTS):
        area = height * width * rng.uniform(least_area, 1)
        aspect = MOST_ASPECT ** rng.uniform(-1, 1)
        down, across = round((area / aspect) ** 0.5), round((area * aspect) ** 0.5)
        if 0 < down <= height and 0 < across <= width:
            top, left = rng.integers(height - down + 1), rng.integers(width - across + 1)
            break
    else:
        down, across = (
            min(height, round(width * MOST_ASPECT)),
            min(width, round(height * MOST_ASPECT)),
        )
        top, left = (height - down) // 2, (width - across) // 2
    return slice(top, top + down), slice(left, left + across)


def random_crops(
    images: Images, rows: Tensor, stored: int, side: int, least_area: float, rng: Generator
) -> Tensor:
    """(N, 3, side, side) uint8. Packed images come from their copy of short side `stored`."""
    crops = []
    for row in rows.tolist():
        image = (
            images.packs[stored].image(row)
            if isinstance(images, PackedImages)
            else images[row : row + 1][0]
        )
        down, across = draw_window(image.shape[1], image.shape[2], least_area, rng)
        crops.append(resample(image[None, :, down, across], (side, side)))
    return torch.cat(crops)
