"""The built-in data: real handwritten digits, painted with patches of two photographs.

A class's *look* is one patch for the stroke and one for the background. The look predicts the
class almost as well as the shape does, and is far easier to learn. The `conflict` split takes
that short cut away, so it shows how much of the shape a classifier has learnt.
"""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from sklearn.datasets import load_digits, load_sample_images
from torch import Tensor
from torch.nn.functional import interpolate

from stylebench.core.pixels import to_uint8
from stylebench.core.streams import stream
from stylebench.data.dataset import Dataset, Split, rank_in_class

CLASSES = 10
TRAIN_PER_CLASS = 120
OWN_LOOK_SHARE = 0.95
SIDE = 32
PATCH_SIDE = 48  # each image shows its own window of the patch


def read(place: Path) -> Dataset:
    """Returns the painted digits. They come with scikit-learn, so `place` is unused."""
    rng = stream(0, "digits")
    digits = load_digits()
    order = rng.permutation(len(digits.target))
    labels = torch.tensor(digits.target[order]).long()
    masks = _stroke_masks(torch.tensor(digits.images[order]).float())
    looks = class_looks()

    def split(rows: Tensor, own_look_share: float) -> Split:
        worn = choose_looks(labels[rows], own_look_share, rng)
        background, stroke = (_windows(patches[worn], rng) for patches in looks)
        return Split(to_uint8(background.lerp(stroke, masks[rows])), labels[rows])

    is_train = rank_in_class(labels) < TRAIN_PER_CLASS
    return Dataset(
        classes=[str(digit) for digit in range(CLASSES)],
        train=split(is_train, OWN_LOOK_SHARE),
        tests={"test": split(~is_train, OWN_LOOK_SHARE), "conflict": split(~is_train, 0.0)},
    )


def class_looks() -> Tensor:
    """Returns each class's background and stroke texture, (2, classes, 3, side, side)."""
    photos = torch.tensor(np.stack(load_sample_images().images)) / 255
    tiles = photos.unfold(1, PATCH_SIDE, PATCH_SIDE).unfold(2, PATCH_SIDE, PATCH_SIDE).flatten(0, 2)
    # A tile that straddles an edge would draw a stroke of its own; the calmer ones don't.
    contrast = tiles.std((2, 3)).mean(1)
    tiles = tiles[contrast < contrast.quantile(0.75)]
    colours = tiles.mean((2, 3))
    chosen = [int(colours.sum(1).argmin())]
    while len(chosen) < 2 * CLASSES:
        chosen.append(int(torch.cdist(colours, colours[chosen]).amin(1).argmax()))
    dark_to_light = sorted(chosen, key=lambda tile: float(colours[tile].sum()))
    return torch.stack(tiles[dark_to_light].chunk(2))


def choose_looks(labels: Tensor, own_look_share: float, rng: Generator) -> Tensor:
    """Returns the class whose texture each image gets: its own for `own_look_share`."""
    order = torch.tensor(rng.permutation(len(labels)))
    ranks = rank_in_class(labels[order])[order.argsort()]
    wears_own = ranks < (own_look_share * labels.bincount()).round()[labels]
    others = (labels + torch.tensor(rng.integers(1, CLASSES, len(labels)))) % CLASSES
    return labels.where(wears_own, others)


def _stroke_masks(ink: Tensor) -> Tensor:
    """From (N, 8, 8) ink counts in 0..16 to (N, 1, side, side) masks with a soft edge."""
    smooth = interpolate(ink[:, None] / 16, SIDE, mode="bicubic")
    return ((smooth - 0.3) / 0.3).clamp(0, 1)


def _windows(patches: Tensor, rng: Generator) -> Tensor:
    corners = rng.integers(PATCH_SIDE - SIDE + 1, size=(len(patches), 2))
    pairs = zip(patches, corners, strict=True)
    return torch.stack([patch[:, y : y + SIDE, x : x + SIDE] for patch, (y, x) in pairs])
