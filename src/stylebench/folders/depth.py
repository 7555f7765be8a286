"""Images of more than 8 bits a value, whose files don't say which value is white."""

import re
from collections.abc import Sequence

import numpy as np
from PIL import Image
from PIL.ImageFile import ImageFile

from stylebench.errors import StylebenchError

Range = tuple[float, float]  # the values that become black and white

# The darkest and brightest percent that count, so that a few hot pixels set no range.
TAIL = 0.1
USUAL_WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
LEAST_LEVELS, MOST_CRUSHED = 8, 0.1


def extremes(values: np.ndarray) -> Range:
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0, 0
    low, high = np.percentile(finite, [TAIL, 100 - TAIL], method="nearest").tolist()
    # Something small and bright on black is no hot pixel.
    return (low, high) if low < high else (float(finite.min()), float(finite.max()))


def common_range(ranges: Sequence[Range]) -> Range:
    """The usual one, such as 0 to 4,095, if the images fill half of it; else what they fill."""
    low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
    white = next((white for white in USUAL_WHITES if white >= high), None)
    if white and low >= 0 and (2 * (high - low) >= white or low == high):
        return 0, white
    return (low, high) if low < high else (min(low, 0), max(high, 0))


def refuse_crushing(ranges: Sequence[Range], chosen: Range) -> None:
    """A few images on another scale, or with a value for "no data", would leave the rest flat."""
    levels = [255 * (high - low) / (chosen[1] - chosen[0]) for low, high in ranges if low < high]
    if sum(count < LEAST_LEVELS for count in levels) > MOST_CRUSHED * len(levels):
        low, high = np.median(ranges, axis=0)
        raise StylebenchError(
            f"The training images' values span {chosen[0]:g} to {chosen[1]:g}, which leaves many "
            f"of them under {LEAST_LEVELS} grey levels; a typical one spans {low:g} to {high:g}. "
            "Give black and white with `data.range: [LOW, HIGH]`, or with --range LOW HIGH."
        )


def in_8_bits(values: np.ndarray, within: Range | None = None) -> np.ndarray:
    """An image that belongs to no data set has its own range."""
    black, white = within or common_range([extremes(values)])
    scaled = (np.nan_to_num(values, nan=black).clip(black, white) - black) * (255 / (white - black))
    levels: np.ndarray = np.rint(scaled).astype(np.uint8)
    return levels


def with_8_bits(
    file: ImageFile, within: Range | None = None
) -> tuple[Image.Image, np.ndarray | None]:
    """The image, and its values if it has more than 8 bits."""
    if file.mode.startswith(("I", "F")):
        values = np.asarray(file, np.float32)
        return Image.fromarray(in_8_bits(values, within)), values
    is_deep = any(re.search(r";16[BLN]", str(tile.args)) for tile in file.tile)
    if not (is_deep and file.format in ("PNG", "TIFF") and file.mode != "CMYK" and file.fp):
        file.load()
        return file.copy(), None
    # Of 16-bit colours, Pillow keeps only the upper byte.
    import imagecodecs  # not at the top, where every job would need it

    file.fp.seek(0)
    decode = imagecodecs.png_decode if file.format == "PNG" else imagecodecs.tiff_decode
    channels = decode(file.fp.read())
    colours = 3 if channels.shape[2] >= 3 else 1
    values, alpha = np.split(channels[..., :4], [colours], axis=2)
    pixels = np.dstack(
        [in_8_bits(values.astype(np.float32), within), (alpha >> 8).astype(np.uint8)]
    )
    return Image.fromarray(pixels), values
