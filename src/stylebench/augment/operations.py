"""RandAugment's operations on a batch of 8-bit images, each with its own magnitude.

Names and results are torchvision's, whose functions take one magnitude for all that they are given.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import avg_pool2d, grid_sample
from torchvision.transforms.v2.functional import autocontrast, equalize

from stylebench.core.hardware import images_at_a_time, sent
from stylebench.core.pixels import to_float, to_uint8

WARPS = ("ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate")
BLENDS = ("Brightness", "Color", "Contrast", "Sharpness")

# An operation's name, and its magnitude at each level of strength.
Space = dict[str, np.ndarray]


def span(first: float, last: float, levels: int) -> np.ndarray:
    # Torch's float32, since a translation is truncated and a threshold compared.
    return torch.linspace(first, last, levels, device="cpu").double().numpy()


@cache
def space_of(levels: int, shape: tuple[float, float], most_bits: int) -> Space:
    """Returns each operation's magnitudes. `shape` is the furthest shift, down and across."""
    return {
        "Identity": span(0, 0, levels),
        **dict.fromkeys(["ShearX", "ShearY"], span(0, 0.3, levels)),
        "TranslateX": span(0, shape[1], levels),
        "TranslateY": span(0, shape[0], levels),
        "Rotate": span(0, 30, levels),
        **dict.fromkeys(BLENDS, span(0, 0.9, levels)),
        "Posterize": span(most_bits, most_bits - 4, levels).round(),
        "Solarize": span(1, 0, levels),
        **dict.fromkeys(["AutoContrast", "Equalize"], span(0, 0, levels)),
    }


def draw(space: Space, levels: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Returns a uniformly drawn operation for each of `levels`, and its signed magnitude."""
    chosen = rng.integers(len(space), size=len(levels))
    names = np.array(list(space))[chosen]
    is_reversed = np.isin(names, WARPS + BLENDS) & (rng.random(len(levels)) < 0.5)
    return names, np.stack(list(space.values()))[chosen, levels] * np.where(is_reversed, -1, 1)


def apply_(
    images: Tensor, space: Space, names: np.ndarray, magnitudes: np.ndarray, interpolation: str
) -> None:
    """Applies each image's operation in place, grouped so that each kind runs once."""
    device, (height, width) = images.device, images.shape[2:]
    kinds = [WARPS, *([name] for name in space if name in BY_PIXEL)]
    groups = [np.flatnonzero(np.isin(names, kind)) for kind in kinds]
    warped, *rest = sent(np.concatenate(groups), device).split(list(map(len, groups)))
    most = images_at_a_time(device, (height, width)) if images.is_cpu else len(images)

    def change(rows: Tensor, operation: Callable[[Tensor, Tensor], Tensor], by: Tensor) -> None:
        for few in rows.split(most):
            images.index_copy_(0, few, operation(images.index_select(0, few), by[few]))

    matrices = sent(_matrices(names, magnitudes, height, width), device)
    change(warped, partial(_warped, interpolation), matrices)
    # A threshold is in grey levels, and a blend's factor is 1 more than its magnitude.
    magnitudes = magnitudes * np.where(names == "Solarize", 255, 1) + np.isin(names, BLENDS)
    strengths = sent(magnitudes.astype(np.float32), device)[:, None, None, None]
    for (name,), rows in zip(kinds[1:], rest, strict=True):
        change(rows, BY_PIXEL[name], strengths)


def by_chance(
    distort: Callable[[Tensor], Tensor], images: Tensor, p: float, rng: Generator
) -> Tensor:
    """Each of the [0, 1] images is distorted with the chance `p`, in 8 bits and colour planes."""
    # An earlier part may overshoot [0, 1], and bytes would wrap around.
    distorted = to_float(distort(to_uint8(images.clamp(0, 1)).contiguous()))
    if p == 1:
        return distorted
    return distorted.where(sent(rng.random((len(images), 1, 1, 1)) < p, images.device), images)


def _matrices(names: np.ndarray, magnitudes: np.ndarray, height: int, width: int) -> np.ndarray:
    """Returns (N, 2, 3) affine maps from a pixel's offset from the centre to its source in ±1."""
    shear_x, shear_y, right, down, degrees = (magnitudes * (names == name) for name in WARPS)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    # A shear is about the top left corner.
    matrices = [
        [cos, shear_x - sin, shear_x * height / 2 - np.trunc(right)],
        [shear_y + sin, cos, shear_y * width / 2 - np.trunc(down)],
    ]
    scaled: np.ndarray = np.moveaxis(np.array(matrices), 2, 0) / [[width / 2], [height / 2]]
    return scaled.astype(np.float32)


def _warped(interpolation: str, images: Tensor, matrices: Tensor) -> Tensor:
    y, x = (torch.arange(n, device=images.device) - (n - 1) / 2 for n in images.shape[2:])
    by_x, by_y, shift = matrices[..., None, None].unbind(2)
    grid = (by_x * x + (by_y * y[:, None] + shift)).permute(0, 2, 3, 1)
    return grid_sample(images.float(), grid, interpolation, align_corners=False).round_().byte()


def _blended(degenerate: Callable[[Tensor], Tensor], images: Tensor, factors: Tensor) -> Tensor:
    """Returns a blend: the degenerate image at a factor of 0, the image itself at 1."""
    pixels = images.float()
    return degenerate(pixels).lerp(pixels, factors).clamp_(0, 255).byte()


def _grey(pixels: Tensor) -> Tensor:
    red, green, blue = pixels.split(1, dim=1)
    grey: Tensor = red.mul(0.2989).add_(green, alpha=0.587).add_(blue, alpha=0.114)
    return grey.floor_()


def _smoothed(pixels: Tensor) -> Tensor:
    """A 3 x 3 mean in which the centre counts five times; the border stays."""
    smoothed, inner = pixels.clone(), (..., slice(1, -1), slice(1, -1))
    smoothed[inner] = ((9 * avg_pool2d(pixels, 3, 1) + 4 * pixels[inner]) / 13).round_()
    return smoothed


BY_PIXEL: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "Brightness": partial(_blended, lambda pixels: pixels.new_zeros(())),
    "Color": partial(_blended, _grey),
    "Contrast": partial(_blended, lambda pixels: _grey(pixels).mean((2, 3), keepdim=True)),
    "Sharpness": partial(_blended, _smoothed),
    "Posterize": lambda images, bits: images & (256 - 2 ** (8 - bits.long())).byte(),
    "Solarize": lambda images, threshold: images.where(images < threshold, ~images),
    "AutoContrast": lambda images, _: autocontrast(images),
    "Equalize": lambda images, _: equalize(images),
}
