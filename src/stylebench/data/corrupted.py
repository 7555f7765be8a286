"""A test image under every corruption and severity, as (75, 3, H, W), corruption by corruption."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from stylebench.errors import StylebenchError
from stylebench.sources.corruptions import CORRUPTIONS, SEVERITIES, VARIANTS, published_files

# These take their seed as an argument; the others draw from NumPy's global generator.
SEEDED = ("impulse_noise", "glass_blur")


def corrupted(image: np.ndarray, seed: int) -> np.ndarray:
    """`image` is (3, H, W), uint8. It sets NumPy's global seed."""
    from imagecorruptions import corrupt  # which loads OpenCV and Numba

    np.random.seed(seed)
    pixels, variants = np.ascontiguousarray(image.transpose(1, 2, 0)), []
    for name, severity in product(CORRUPTIONS, SEVERITIES):
        options = {"seed": np.random.randint(2**31)} if name in SEEDED else {}
        variants.append(corrupt(pixels, severity, name, **options))
    return np.stack(variants).transpose(0, 3, 1, 2)


def published(folder: Path, count: int, classes: int) -> tuple[Iterator[np.ndarray], np.ndarray]:
    """Returns the variants of the first `count` images of CIFAR-C, and their labels.

    Each file holds the whole test set at severity 1, then at 2, and so on.
    """
    *files, labels = map(_mapped, published_files(folder))
    size = len(labels) // len(SEVERITIES)
    is_whole = all(f.shape == (len(labels), 32, 32, 3) and f.dtype == np.uint8 for f in files)
    repeats = np.array_equal(labels, np.tile(labels[:size], len(SEVERITIES)))
    if not (is_whole and repeats and size >= count and labels.max() == classes - 1):
        raise StylebenchError(f"{folder} does not hold the published files for {classes} classes.")
    rows = (np.concatenate([file[row::size] for file in files]) for row in range(count))
    variants = (row.reshape(VARIANTS, 32, 32, 3).transpose(0, 3, 1, 2) for row in rows)
    return variants, labels[:count].astype(np.int64)


def _mapped(path: Path) -> np.ndarray:
    try:
        return np.asarray(np.load(path, mmap_mode="r"))
    except (ValueError, EOFError) as error:
        raise StylebenchError(f"{path} is damaged ({error}). Unpack its archive again.") from None
