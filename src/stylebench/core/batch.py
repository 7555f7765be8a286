"""The batch that transforms pass along, and the two things that a method is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from numpy.random import Generator
from torch import Tensor, nn


class Batch(NamedTuple):
    images: Tensor  # (N, 3, H, W), float in [0, 1]
    targets: Tensor  # (N, classes), rows sum to 1; always soft, so that transforms chain


Transform = Callable[[Batch, Generator], Batch]
Objective = Callable[[nn.Module, Batch, Generator], Tensor]


@dataclass(frozen=True)
class Resources:
    """What a transform may be built from, besides its settings."""

    device: torch.device
    mean_colour: Tensor  # (3,), of the training images
    files: Mapping[str, Path]  # the results of the steps that its settings' `needs` name
