"""Which files are images, and how large one may be."""

import warnings
from functools import cache
from pathlib import Path
from typing import IO

from PIL import Image
from PIL.ImageFile import ImageFile

from stylebench.sources.data_dir import IMAGE_SUFFIXES

MAX_PIXELS = 80_000_000
TOO_LARGE = f"it has more than {MAX_PIXELS:,} pixels"

# Pillow knows more, among them EPS, which it hands to Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "JPEG2000", "PPM", "TGA")
READ = (*IMAGE_SUFFIXES, ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".pbm", ".pgm", ".ppm", ".tga")
# Image formats that we can't read. The user is told that such files are left out.
UNREAD = (
    *(".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"),
    *(".dcm", ".eps", ".exr", ".jxl", ".pcx", ".psd", ".svg"),
)

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


@cache
def _add_heif() -> None:
    from pillow_heif import register_heif_opener  # not at the top, where every job would wait

    register_heif_opener()


def open_image(source: Path | IO[bytes]) -> ImageFile:
    """Returns the image with only its header read. The format is detected from the content."""
    _add_heif()
    image = Image.open(source, formats=FORMATS)
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise Image.DecompressionBombError
    return image


def is_picture(file: Path) -> bool:
    """Returns whether `file` is an image: by suffix, so damaged ones count, or else by content."""
    if file.suffix.lower() in READ:
        return True
    try:
        with open_image(file) as image:
            return image.format != "TGA"  # it has no signature, so other files pass for it
    except Image.DecompressionBombError:
        return True
    except (OSError, SyntaxError, ValueError):
        return False
