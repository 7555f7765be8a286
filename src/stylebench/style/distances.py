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
    """(N, 2, 960): the means, then the deviations, of the channels of all four taps."""
    taps = [torch.stack(Moments.of(tap), 1).flatten(2) for tap in encoder(images)]
    return torch.cat(taps, 2)


def class_means(values_of: Callable[[Tensor], Tensor], labels: Tensor, classes: int) -> Tensor:
    """Eq. 14, over every row of a class. Only one class's values are held at a time."""
    rows = ((labels == label).nonzero()[:, 0] for label in range(classes))
    return torch.stack([values_of(of_class).mean(0) for of_class in rows])


def class_distances(statistics: Tensor) -> Tensor:
    """Eq. 15. With equally many means and deviations, it is their mean squared difference."""
    flat = statistics.flatten(1)
    return torch.stack([(flat - row).square().mean(1) for row in flat])


def with_median(distances: Tensor, median: float) -> Tensor:
    """Rescale, so that delta in Eq. 16 means the same with every encoder and resolution."""
    different = ~torch.eye(len(distances), dtype=torch.bool, device=distances.device)
    return distances * (median / distances[different].quantile(0.5))


def load_distances(path: Path) -> Tensor:
    return storage.load(path, "distances").tensors["distances"]
