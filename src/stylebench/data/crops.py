"""Random resized crops: one by one on the CPU, and all at once on a GPU."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.core.hardware import sent
from stylebench.core.pixels import resample
from stylebench.core.window import Window
from stylebench.data.images import Images
from stylebench.data.packed import PackedImages

MAX_ASPECT = 4 / 3
CROP_ATTEMPTS = 10


def draw_window(height: int, width: int, least_area: float, rng: Generator) -> Window:
    """Returns a random resized crop's window, of uniform area and log-uniform aspect ratio."""
    for _ in range(CROP_ATTEMPTS):
        area = height * width * rng.uniform(least_area, 1)
        aspect = MAX_ASPECT ** rng.uniform(-1, 1)
        down, across = round((area / aspect) ** 0.5), round((area * aspect) ** 0.5)
        if 0 < down <= height and 0 < across <= width:
            top, left = int(rng.integers(height - down + 1)), int(rng.integers(width - across + 1))
            break
    else:
        down, across = (
            min(height, round(width * MAX_ASPECT)),
            min(width, round(height * MAX_ASPECT)),
        )
        top, left = (height - down) // 2, (width - across) // 2
    return Window(top, top + down, left, left + across)


class Crops(NamedTuple):
    """Whole uint8 images, (3, H, W) each, and the window that was drawn for each."""

    images: Tensor | Sequence[Tensor]
    windows: list[Window]

    @classmethod
    def draw(
        cls, images: Images, rows: Tensor, stored: int, least_area: float, rng: Generator
    ) -> Self:
        """Draws a crop of each of `rows`. Packed images are read at the short side `stored`."""
        if isinstance(images, PackedImages):
            return cls.of(list(map(images.packs[stored].image, rows.tolist())), least_area, rng)
        if isinstance(images, Tensor):
            rows = sent(rows, images.device)
        return cls.of(images[rows], least_area, rng)

    @classmethod
    def of(cls, images: Tensor | Sequence[Tensor], least_area: float, rng: Generator) -> Self:
        return cls(images, [draw_window(*size, least_area, rng) for size in _sizes(images)])

    def resized(self, side: int, device: torch.device | None = None) -> Tensor:
        """Returns the crops as (N, 3, side, side) uint8, on `device` or else the images' own."""
        device = device or self.images[0].device
        if device.type != "cpu":
            return self.resized_at_once(side, device)
        pairs = zip(self.images, self.windows, strict=True)
        return torch.cat([resample(image[None][at.region], (side, side)) for image, at in pairs])

    def resized_at_once(self, side: int, device: torch.device) -> Tensor:
        """Returns the resized crops, padded to one size and resized by two matrix products."""
        images = self.images
        flat = [images] if isinstance(images, Tensor) else images
        pixels = sent(torch.cat([image.flatten() for image in flat]), device)
        height, width = np.array(_sizes(images)).T
        top, bottom, left, right = np.array(self.windows).T
        plane, down, across = height * width, bottom - top, right - left
        corner = 3 * (plane.cumsum() - plane) + top * width + left
        layout = sent(np.stack([corner, plane, width, down, across]), device)
        corners, planes, widths = layout[:3, :, None, None, None]
        colours, rows, columns = (
            torch.arange(int(n), device=device) for n in (3, down.max(), across.max())
        )
        # Beyond a window the canvas holds other pixels, whose weight is 0.
        index = corners + planes * colours[:, None, None] + widths * rows[:, None] + columns
        # Half precision holds 8-bit pixels exactly, and the weights to a quarter of a grey level.
        dtype = torch.float32 if device.type == "cpu" else torch.float16
        canvas = pixels[index.clamp_(max=len(pixels) - 1)].to(dtype)
        vertical = _bilinear_weights(layout[3], rows, side).to(dtype)
        horizontal = _bilinear_weights(layout[4], columns, side).to(dtype)
        resized = vertical[:, None] @ canvas @ horizontal[:, None].mT
        return resized.round().clamp(0, 255).to(torch.uint8)


def _sizes(images: Tensor | Sequence[Tensor]) -> list[tuple[int, int]]:
    shapes = (
        [images.shape] * len(images) if isinstance(images, Tensor) else [x.shape for x in images]
    )
    return [(shape[-2], shape[-1]) for shape in shapes]


def _bilinear_weights(lengths: Tensor, positions: Tensor, side: int) -> Tensor:
    """Returns (N, side, positions) bilinear weights, widened to antialias where they downscale."""
    lengths = lengths[:, None, None]
    factor = lengths / side
    centres = (torch.arange(side, device=lengths.device)[:, None] + 0.5) * factor
    weights = (1 - (positions + 0.5 - centres).abs() / factor.clamp(min=1)).relu()
    weights = weights * (positions < lengths)
    return weights / weights.sum(2, keepdim=True)
