"""Class style statistics and the distances between them; StyleMix Eq. 14 and 15."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from stylebench.core import storage
from stylebench.core.fast_path import compiled
from stylebench.style.adain import Moments
from stylebench.style.vgg import Encoder


@compiled("the encoder")
def style_vectors(encoder: Encoder, images: Tensor) -> Tensor:
    """Returns (N, 2, 960): channel means and standard deviations at relu1_1 to relu4_1."""
    taps = [torch.stack(Moments.of(tap), 1).flatten(2) for tap in encoder(images)]
    return torch.cat(taps, 2)


def class_means(values_of: Callable[[Tensor], Tensor], labels: Tensor, classes: int) -> Tensor:
    """Returns each class's mean over all its images (Eq. 14), holding one class at a time."""
    rows = ((labels == label).nonzero()[:, 0] for label in range(classes))
    return torch.stack([values_of(of_class).mean(0) for of_class in rows])


def class_distances(statistics: Tensor) -> Tensor:
    """Returns Eq. 15's distances: the mean squared difference of each two classes' statistics."""
    flat = statistics.flatten(1)
    return torch.stack([(flat - row).square().mean(1) for row in flat])


def with_median(distances: Tensor, median: float) -> Tensor:
    """Returns `distances` rescaled to `median`, so that Eq. 16's delta suits any encoder."""
    different = ~torch.eye(len(distances), dtype=torch.bool, device=distances.device)
    return distances * (median / distances[different].quantile(0.5))


def load_distances(path: Path) -> Tensor:
    return storage.load(path, "distances").tensors["distances"]
