"""Geirhos et al.'s (ICLR 2019) images of one category's shape in another's texture."""

import re
from pathlib import Path

import numpy as np

from stylebench.data.dataset import Dataset, Split
from stylebench.errors import StylebenchError
from stylebench.sources.data_dir import image_files
from stylebench.sources.formats import open_image


def _span(first: int, last: int, *but: int) -> list[int]:
    return [index for index in range(first, last + 1) if index not in but]


# The ImageNet classes that they count for each category.
CATEGORIES = {
    "airplane": [404],
    "bear": _span(294, 297),
    "bicycle": [444, 671],
    "bird": [*_span(8, 24, 9, 17, 21), *_span(80, 100, 84, 85, 86, 97), *_span(127, 145, 134)],
    "boat": [472, 554, 625, 814, 914],
    "bottle": [440, 720, 737, 898, 899, 901, 907],
    "car": [436, 511, 817],
    "cat": _span(281, 286),
    "chair": [423, 559, 765, 857],
    "clock": [409, 530, 892],
    "dog": _span(152, 268, 192, 204, 227, 242, 251, 258, 260, 264),
    "elephant": [385, 386],
    "keyboard": [508, 878],
    "knife": [499],
    "oven": [766],
    "truck": [555, 569, 656, 675, 717, 734, 864, 867],
}
FOLDER, SIDE = "style-transfer-preprocessed-512", 224
NAME = re.compile(r"({0})\d+-({0})\d+".format("|".join(CATEGORIES)))  # shape, then texture


def read(folder: Path) -> Dataset:
    """Returns the images whose cues conflict, each labelled 16 x its shape + its texture."""
    named = {file: cues for file in image_files(folder) if (cues := NAME.fullmatch(file.stem))}
    # The authors' repository has other stimuli with such names.
    files = [file for file in named if FOLDER in file.parts] or list(named)
    if not (files := [file for file in files if named[file][1] != named[file][2]]):
        raise StylebenchError(f"{folder} has no cue-conflict images, such as cat1-oven1.png.")
    pairs = np.array([[list(CATEGORIES).index(cue) for cue in named[f].groups()] for f in files])
    split = Split.from_arrays(np.stack(list(map(_pixels, files))), pairs @ [len(CATEGORIES), 1])
    return Dataset(list(CATEGORIES), split, {})


def _pixels(file: Path) -> np.ndarray:
    try:
        with open_image(file) as image:
            pixels = np.asarray(image.convert("RGB"))
    except OSError as error:
        raise StylebenchError(f"{file} can't be read ({error}).") from None
    if pixels.shape[:2] != (SIDE, SIDE):
        raise StylebenchError(f"{file} is not of {SIDE} px, as the images of {FOLDER} are.")
    return pixels
