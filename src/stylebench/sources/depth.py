"""Images of more than 8 bits per channel, whose files don't say which value is white."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import BITSPERSAMPLE, PLANAR_CONFIGURATION

from stylebench.errors import StylebenchError

Range = tuple[float, float]  # the values that become black and white

# The percentage of values ignored at each end, so that a few hot pixels don't set the range.
TAIL = 0.1
USUAL_WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
MIN_LEVELS, MAX_CRUSHED = 8, 0.1
# The range may be at most this many times as wide as it is without this percentage of outliers.
MAX_WIDENING, OUTLYING = 4, 5


def extremes(values: np.ndarray) -> Range:
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0, 0
    low, high = np.percentile(finite, [TAIL, 100 - TAIL], method="nearest").tolist()
    # Something small and bright on black is no hot pixel.
    return (low, high) if low < high else (float(finite.min()), float(finite.max()))


def common_range(ranges: Sequence[Range]) -> Range:
    """Returns a usual range, such as 0 to 4,095, if the images fill half of it; else their span."""
    low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
    white = next((white for white in USUAL_WHITES if white >= high), None)
    if white and low >= 0 and (2 * (high - low) >= white or low == high):
        return 0, white
    return (low, high) if low < high else (min(low, 0), max(high, 0))


def refuse_crushing(ranges: Sequence[Range], chosen: Range) -> None:
    """Raises if outliers, such as a value for "no data", would leave the other images flat."""
    levels = [255 * (high - low) / (chosen[1] - chosen[0]) for low, high in ranges if low < high]
    lows, highs = np.transpose(ranges)
    usual = np.percentile(highs, 100 - OUTLYING) - np.percentile(lows, OUTLYING)
    is_widened = 0 < MAX_WIDENING * usual < highs.max() - lows.min()
    if is_widened or sum(count < MIN_LEVELS for count in levels) > MAX_CRUSHED * len(levels):
        low, high = np.median(ranges, axis=0)
        raise StylebenchError(
            f"The training images' values span {chosen[0]:g} to {chosen[1]:g}, which leaves many "
            f"of them few grey levels; a typical one spans {low:g} to {high:g}. "
            "Give black and white with `data.range: [LOW, HIGH]`, or with --range LOW HIGH."
        )


def in_8_bits(values: np.ndarray, within: Range | None = None) -> np.ndarray:
    """Returns `values` scaled to uint8 from the range `within`, or else from their own range."""
    black, white = within or common_range([extremes(values)])
    scaled = (np.nan_to_num(values, nan=black).clip(black, white) - black) * (255 / (white - black))
    levels: np.ndarray = np.rint(scaled).astype(np.uint8)
    return levels


def with_8_bits(
    file: ImageFile, within: Range | None = None
) -> tuple[Image.Image, np.ndarray | None]:
    """Returns the image in 8 bits, and its original values if it has more."""
    if file.mode.startswith(("I", "F")):
        values = np.asarray(file, np.float32)
        return Image.fromarray(in_8_bits(values, within)), values
    if (channels := _deep_colours(file)) is None:
        file.load()
        return file.copy(), None
    colours = 3 if channels.shape[2] >= 3 else 1
    values, alpha = np.split(channels[..., :4], [colours], axis=2)
    pixels = np.dstack(
        [in_8_bits(values.astype(np.float32), within), (alpha >> 8).astype(np.uint8)]
    )
    return Image.fromarray(pixels), values


def _deep_colours(file: ImageFile) -> np.ndarray | None:
    """Returns a 16-bit image as (H, W, channels), else None. Pillow keeps only the upper byte."""
    if not (file.tile and file.fp) or file.mode == "CMYK":
        return None
    tags, (codec, _, offset, arguments) = getattr(file, "tag_v2", {}), file.tile[0]
    if codec == "ppm" and isinstance(arguments, tuple) and arguments[-1] > 255:
        file.fp.seek(offset)
        values = np.frombuffer(file.fp.read(), ">u2", 3 * file.width * file.height)
        return values.reshape(file.height, file.width, 3)
    may_be_deep = {
        "PNG": ";16" in str(arguments),
        "TIFF": 16 in tags.get(BITSPERSAMPLE, ()),
        "JPEG2000": file.mode == "RGB",
    }
    if not may_be_deep.get(form := str(file.format)):
        return None
    import imagecodecs  # not at the top, where every job would need it

    file.fp.seek(0)
    decode = getattr(imagecodecs, f"{form.lower().replace('2000', '2k')}_decode")
    channels: np.ndarray = decode(file.fp.read())
    if tags.get(PLANAR_CONFIGURATION) == 2:
        channels = np.moveaxis(channels, 0, 2)
    return channels if channels.itemsize > 1 else None
