"""Decodes a survey's images as a person sees them."""

import errno
import hashlib
import io
import struct
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Literal, NamedTuple, TypeVar

import imagehash
import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from stylebench.errors import StylebenchError, is_out_of_memory
from stylebench.sources.depth import Range, extremes, with_8_bits
from stylebench.sources.formats import TOO_LARGE, open_image
from stylebench.sources.listing import Item
from stylebench.sources.survey import sources_of

T = TypeVar("T")

FILES_AT_A_TIME = 64
MAX_COLOURS_OF_A_MASK = 32
BILINEAR = Image.Resampling.BILINEAR

Source = Path | IO[bytes]
Fit = Literal["crop", "pad", "stretch"]


class Read(NamedTuple):
    digest: str = ""  # of the whole image's pixels; empty where there is a problem
    problem: str = ""
    fingerprint: int = 0  # a perceptual hash, in which duplicates differ by few bits
    size: tuple[int, int] = (0, 0)
    extremes: Range | None = None  # of an image of more than 8 bits
    has_few_colours: bool = False
    square: bytes = b""  # (3, side, side)


def as_seen(source: Source, within: Range | None = None) -> Image.Image:
    """Returns the image's first frame upright, in 8-bit sRGB, and composited on white."""
    return _decoded(source, within)[0]


def _decoded(source: Source, within: Range | None) -> tuple[Image.Image, np.ndarray | None]:
    """Returns the image as `as_seen` does, and its original values if they have over 8 bits."""
    with open_image(source) as file:
        image, values = with_8_bits(file, within)
        profile = file.info.get("icc_profile")
        with suppress(SyntaxError, ValueError, struct.error):  # damaged EXIF harms no pixel
            image.info["exif"] = file.getexif().tobytes()
            image = ImageOps.exif_transpose(image)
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
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    return image, values


def as_square(image: Image.Image, side: int, fit: Fit = "crop") -> np.ndarray:
    """Returns the image as a (3, side, side) array, made square as `fit` says."""
    if fit == "stretch":
        square = image.resize((side, side), BILINEAR)
    elif fit == "pad":
        inner = tuple(max(1, round(side * length / max(image.size))) for length in image.size)
        square = ImageOps.pad(image.resize((inner[0], inner[1]), BILINEAR), (side, side))
    else:
        square = ImageOps.fit(image, (side, side), BILINEAR)
    return np.moveaxis(np.array(square), 2, 0)


def problem_in(error: Exception, name: object) -> str:
    """Returns why the file `name` is unusable. Raises if the fault is the machine's instead."""
    if is_out_of_memory(error):
        raise StylebenchError(
            f"The memory ran out while {name} was read. Give the job more, or lower `threads`."
        ) from None
    # A damaged header may send a decoder to an offset that does not exist.
    if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
        raise StylebenchError(f"{name} could not be read ({error.strerror}).") from None
    if isinstance(error, Image.DecompressionBombError):
        return TOO_LARGE
    if isinstance(error, UnidentifiedImageError):
        return "it is damaged, or is no image that can be read"
    return f"it is damaged ({getattr(error, 'strerror', None) or str(error).strip()})"


def read_all(
    items: Sequence[Item], threads: int, square: Callable[[Image.Image], np.ndarray] | None = None
) -> Iterator[Read]:
    """Yields a `Read` for each item. One of over 8 bits is scaled by its own range, for now."""

    def read(source: Source) -> Read:
        image, values = _decoded(source, None)
        pixels = image.tobytes() if values is None else values.tobytes()
        return Read(
            digest=hashlib.sha256(pixels + str(image.size).encode()).hexdigest()[:32],
            fingerprint=int.from_bytes(np.packbits(imagehash.phash(image).hash).tobytes()),
            size=image.size,
            extremes=None if values is None else extremes(values),
            has_few_colours=image.getcolors(MAX_COLOURS_OF_A_MASK) is not None,
            square=square(image).tobytes() if square else b"",
        )

    return each_source(items, threads, read, lambda problem: Read(problem=problem))


def each_source(
    items: Sequence[Item],
    threads: int,
    work: Callable[[Source], T],
    if_damaged: Callable[[str], T] | None = None,
) -> Iterator[T]:
    """Yields `work(source)` for each item in order, holding at most `threads` full-size images."""

    def guarded(item: Item, source: Source) -> T:
        try:
            return work(source)
        except Exception as error:  # each decoder has errors of its own
            problem = problem_in(error, item.file)
        if if_damaged is None:
            raise StylebenchError(f"{item.file} can no longer be used: {problem}.")
        return if_damaged(problem)

    pairs = zip(items, sources_of(items), strict=True)
    with ThreadPoolExecutor(threads) as pool:
        while some := list(islice(pairs, FILES_AT_A_TIME)):
            yield from pool.map(guarded, *zip(*some, strict=True))
