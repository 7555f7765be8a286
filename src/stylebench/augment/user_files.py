"""Runs a part that is the user's own file, with guards that the built-in ones don't need."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from stylebench.core.batch import Batch, Scored
from stylebench.core.streams import seed_dropout
from stylebench.core.user_file import run_file
from stylebench.errors import StylebenchError

# Looking at values waits for the GPU, so only the first results are looked at.
CALLS_CHECKED = 20
# Added noise may overshoot [0, 1]; another scale goes much further.
SLACK = 1


def build(file: Path, entry: str, bind: Callable[[Any], Any], device: torch.device) -> nn.Module:
    """Returns the file's function or class `entry`, guarded. `bind` gives it its settings."""
    # Torch's generator follows the run's seed here, and the file may draw as it is loaded.
    _seed_libraries(device, np.random.default_rng(int(torch.randint(2**62, ()))))
    guard = _Objective if entry.lower() == "objective" else _Transform
    return guard(file.name, bind(getattr(run_file(file), entry))).to(device)


def _seed_libraries(device: torch.device, rng: Generator) -> None:
    """Seeds the global generators, so that a file which uses them repeats and resumes."""
    (own,) = rng.spawn(1)
    random.seed(int(own.integers(2**32)))
    np.random.seed(own.integers(2**32))
    for each in dict.fromkeys([torch.device("cpu"), device]):
        seed_dropout(each, own)


def _in_range(batch: Batch) -> bool:
    is_unit = ((batch.images - 0.5).abs() <= 0.5 + SLACK).all()
    return bool(is_unit and ((batch.targets.sum(1) - 1).abs() < 0.01).all())


class _Part(nn.Module):
    def __init__(self, name: str, part: Callable[..., Any]) -> None:
        super().__init__()
        self.name, self.part = name, part


class _Transform(_Part):
    calls = 0

    def forward(self, batch: Batch, rng: Generator) -> Batch:
        _seed_libraries(batch.images.device, rng)
        # A copy, since an edit in place must not reach the images of the figures.
        match self.part(Batch(batch.images.clone(), batch.targets.clone(), batch.rows), rng):
            case (Tensor() as images, Tensor() as targets, *_) if (
                images.is_floating_point()
                and images.ndim == 4
                and targets.shape == (len(images), batch.targets.shape[1])
            ):
                made = Batch(images.detach().float(), targets.detach().float())
                self.calls += 1
                if self.calls > CALLS_CHECKED or _in_range(made):
                    return made
        raise StylebenchError(
            f"{self.name} should return (images, targets): (N, 3, H, W) floats in [0, 1], and "
            "(N, classes) rows that sum to 1."
        )


class _Objective(_Part):
    def forward(self, model: nn.Module, batch: Batch, rng: Generator) -> Scored:
        _seed_libraries(batch.images.device, rng)
        match self.part(model, batch, rng):
            case (Tensor() as loss, Tensor() as logits, Tensor() as targets) if (
                loss.ndim == 0 and logits.shape == targets.shape
            ):
                return Scored(loss, logits, targets)
        raise StylebenchError(
            f"{self.name} should return (loss, logits, targets): one number, and two tensors of "
            "(N, classes)."
        )
