"""Image files as RGB."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from PIL import Image, ImageOps

from stylebench.errors import StylebenchError, is_out_of_memory
from stylebench.sources.depth import with_8_bits
from stylebench.sources.tars import File

T = TypeVar("T")

BILINEAR = Image.Resampling.BILINEAR
FILES_AT_A_TIME = 1024


def open_rgb(path: File) -> Image.Image:
    """Returns the image in RGB, whatever its suffix: ImageNet holds a PNG named `.JPEG`.

    As in other work on the public data sets, orientation and colour profiles play no part.
    """
    try:
        with Image.open(path if isinstance(path, Path) else path.open()) as file:
            image, _ = with_8_bits(file)
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(white, image.convert("RGBA"))
            return image.convert("RGB")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        if is_out_of_memory(error):
            raise
        raise StylebenchError(
            f"{path} is damaged or is no image ({error}). Replace it or remove it."
        ) from None


def centre_square(image: Image.Image, side: int) -> Image.Image:
    return ImageOps.fit(ImageOps.exif_transpose(image), (side, side), BILINEAR)


def each_image(paths: Sequence[File], convert: Callable[[Image.Image], T]) -> Iterator[T]:
    """Yields `convert(image)` for each of `paths` in order, decoding on the job's threads."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for start in range(0, len(paths), FILES_AT_A_TIME):
            some = paths[start : start + FILES_AT_A_TIME]
            yield from pool.map(lambda path: convert(open_rgb(path)), some)


def stacked(
    paths: Sequence[Path], side: int, fit: Callable[[Image.Image, int], Image.Image]
) -> np.ndarray:
    """Returns (N, side, side, 3) images, channels-first in memory so that saving makes no copy."""
    images = each_image(paths, lambda image: np.moveaxis(np.asarray(fit(image, side)), 2, 0))
    return np.moveaxis(np.fromiter(images, np.dtype((np.uint8, (3, side, side))), len(paths)), 1, 3)
