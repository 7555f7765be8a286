"""Decodes a survey's images as a person sees them."""

import hashlib
import io
import struct
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from stylebench.folders.formats import TOO_LARGE, open_image
from stylebench.folders.listing import Item

FILES_AT_A_TIME = 64

Source = Path | IO[bytes]


class Read(NamedTuple):
    digest: str = ""  # of the whole image's pixels; empty where there is a problem
    problem: str = ""
    square: bytes = b""  # (3, side, side)


def as_seen(source: Source) -> Image.Image:
    """Upright, in 8-bit sRGB, and on white. Of an animation, the first frame."""
    with open_image(source) as file:
        image, profile = file.copy(), file.info.get("icc_profile")
        with suppress(SyntaxError, ValueError, struct.error):  # damaged EXIF harms no pixel
            image = ImageOps.exif_transpose(file)
    if image.mode.startswith(("I", "F")):
        image = _in_8_bits(image, is_16_bit=image.mode.startswith("I;16") or file.format == "PPM")
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    image = image.convert({"LA": "L", "L": "L", "CMYK": "CMYK"}.get(image.mode, "RGB"))
    if profile:
        # A viewer, too, passes over a profile that is damaged or is for other colours.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
                or image
            )
    image = image.convert("RGB")
    return Image.composite(image, Image.new("RGB", image.size, "white"), alpha) if alpha else image


def _in_8_bits(image: Image.Image, is_16_bit: bool) -> Image.Image:
    """32-bit pixels have no fixed white. It is 1 or 255 if they go not far beyond that."""
    values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    black, top = min(values.min(), 0), values.max()
    usual = next((white for white in (1, 255) if top <= 2 * white), top)
    white = 65535 if is_16_bit and image.mode != "F" else usual
    levels = np.rint((values - black) * (255 / (white - black)))
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def centre_square(image: Image.Image, side: int) -> np.ndarray:
    """(3, side, side)."""
    square = ImageOps.fit(image, (side, side), Image.Resampling.BILINEAR)
    return np.moveaxis(np.array(square), 2, 0)


def problem_in(error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return TOO_LARGE
    if isinstance(error, UnidentifiedImageError):
        return "it is damaged, or is no image"
    return f"it is damaged ({getattr(error, 'strerror', None) or str(error).strip()})"


def read_all(items: Sequence[Item], threads: int, side: int | None = None) -> Iterator[Read]:
    """In order. Only `threads` images are ever held at their full size."""

    def read(source: Source) -> Read:
        try:
            image = as_seen(source)
        except Exception as error:  # each decoder has errors of its own
            return Read(problem=problem_in(error))
        digest = hashlib.sha256(image.tobytes() + str(image.size).encode()).hexdigest()[:32]
        return Read(digest, square=centre_square(image, side).tobytes() if side else b"")

    sources = sources_of(items)
    with ThreadPoolExecutor(threads) as pool:
        while some := list(islice(sources, FILES_AT_A_TIME)):
            yield from pool.map(read, some)


def sources_of(items: Sequence[Item]) -> Iterator[Source]:
    for file, of_file in groupby(items, lambda item: item.file):
        if (rows := {item.row for item in of_file}) == {None}:
            yield file
            continue
        from stylebench.folders.parquet import image_bytes

        yield from (io.BytesIO(cell) for row, cell in enumerate(image_bytes(file)) if row in rows)
