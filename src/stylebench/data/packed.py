"""Images that are too many for memory: resized once, kept as JPEGs end to end, and streamed."""

import io
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from stylebench.core.pixels import resample
from stylebench.data.decoding import BILINEAR, each_image
from stylebench.files import replacing
from stylebench.sources.tars import File

JPEG_QUALITY = 95
# The test-time view of an image: resized to this short side, then centre-cropped.
VIEW_RESIZE, VIEW_CROP = 256, 224


class Pack(NamedTuple):
    path: Path
    starts: Tensor  # (N + 1,) byte offsets

    @staticmethod
    def place(folder: Path, split: str, side: int) -> Path:
        return folder / f"{split}-{side}.jpegs"

    def image(self, row: int) -> Tensor:
        start, stop = self.starts[row : row + 2].tolist()
        file = io.BytesIO(np.fromfile(self.path, np.uint8, stop - start, offset=start).data)
        return torch.from_numpy(np.array(Image.open(file))).permute(2, 0, 1)


@dataclass(frozen=True)
class PackedImages:
    """Images that are indexed like a tensor. Indexing decodes them, in the test-time view."""

    packs: Mapping[int, Pack]  # by short side

    def __len__(self) -> int:
        return len(self.packs[max(self.packs)].starts) - 1

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        chosen = range(len(self))[rows] if isinstance(rows, slice) else rows.tolist()
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return torch.stack(list(pool.map(self._view, chosen)))

    def _view(self, row: int) -> Tensor:
        image = self.packs[max(self.packs)].image(row)
        resized = resample(image[None], _with_short_side(image.shape[1:], VIEW_RESIZE))[0]
        top, left = (round((length - VIEW_CROP) / 2) for length in resized.shape[1:])
        return resized[:, top : top + VIEW_CROP, left : left + VIEW_CROP]

    @classmethod
    def write(cls, paths: Sequence[File], folder: Path, split: str, sides: Sequence[int]) -> Self:
        """Writes and returns a pack of `paths` for each short side, keeping the aspect ratio."""
        outputs = [Pack.place(folder, split, side) for side in sides]
        starts = [[0] for _ in sides]
        with ExitStack() as stack:
            partials = [stack.enter_context(replacing(output)) for output in outputs]
            files = [stack.enter_context(partial.open("wb")) for partial in partials]
            for jpegs in each_image(paths, lambda image: [_jpeg(image, side) for side in sides]):
                for file, own, jpeg in zip(files, starts, jpegs, strict=True):
                    own.append(own[-1] + file.write(jpeg))
        packs = map(Pack, outputs, map(torch.tensor, starts))
        return cls(dict(zip(sides, packs, strict=True)))


def _with_short_side(shape: Sequence[int], side: int) -> tuple[int, int]:
    """Returns `shape` scaled as by torchvision's `Resize`, which is too slow to import."""
    return shape[0] * side // min(shape), shape[1] * side // min(shape)


def _jpeg(image: Image.Image, side: int) -> bytes:
    resized = image.resize(_with_short_side(image.size, side), BILINEAR)
    resized.info.clear()
    resized.save(file := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return file.getvalue()
