"""The batch that transforms pass along, and the two things that a method is made of."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional


class Batch(NamedTuple):
    images: Tensor  # (N, 3, H, W), float in [0, 1]
    targets: Tensor  # (N, classes), rows sum to 1; always soft, so that transforms chain
    # (N,): which training images these are, for as long as each still has its own style.
    rows: Tensor | None = None


class Scored(NamedTuple):
    loss: Tensor
    # What the loss was taken of, for the training accuracy.
    logits: Tensor
    targets: Tensor


Transform = Callable[[Batch, Generator], Batch]
# Its first argument is the classifier. One that is an `nn.Module` has its parameters trained too.
Objective = Callable[[Any, Batch, Generator], Scored]


class Replayable(nn.Module, ABC):
    """An objective in two halves, of which a CUDA graph can hold the second."""

    def fit(self, model: Any, batch: Batch) -> None:
        """Learns what `draw` must know of the network. It precedes a batch of a new shape."""

    def draw(self, batch: Batch, rng: Generator) -> Sequence[Tensor]:
        """All that is random, as tensors on the batch's device whose shapes never change."""
        return ()

    @abstractmethod
    def score(self, model: Any, batch: Batch, drawn: Sequence[Tensor]) -> Scored:
        """It must run the same operators whatever the values, and read none back."""

    def forward(self, model: Any, batch: Batch, rng: Generator) -> Scored:
        return self.score(model, batch, self.draw(batch, rng))


def cross_entropy(logits: Tensor, targets: Tensor) -> Scored:
    return Scored(functional.cross_entropy(logits.float(), targets), logits, targets)


@dataclass
class Progress:
    """The training keeps this up to date."""

    done: float = 0  # the fraction of the epochs that have ended


@dataclass(frozen=True)
class Resources:
    """What a transform or an objective may be built from, besides its settings."""

    device: torch.device
    mean_colour: Tensor  # (3,), of the training images
    files: Mapping[str, Path]  # the results of the steps that it `needs`, and methods' own files
    classes: int
    channels: int  # of the classifier's last feature map
    # (3,): the classifier's input is an image less `mean_colour`, over this.
    std: Tensor = field(default_factory=lambda: torch.ones(3))
    progress: Progress = field(default_factory=Progress)
