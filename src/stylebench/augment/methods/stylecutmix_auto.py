"""StyleCutMix with auto-gamma: the further apart two classes' styles, the less they are mixed."""

from functools import partial
from typing import Any

from numpy.random import Generator
from torch import Tensor

from stylebench.augment.methods.stylecutmix import transform_with
from stylebench.core.batch import Batch, Resources, Transform
from stylebench.spec.methods import StyleCutMixAutoSettings
from stylebench.style.distances import load_distances
from stylebench.style.stylizer import load_stylizer
from stylebench.style.transfer import Transfer

# From the authors' code; Eq. 15 would give 0.
SAME_CLASS_DISTANCE = 2.0


def auto_gamma(targets: Tensor, partners: Tensor, distances: Tensor, delta: float) -> Tensor:
    """Eq. 16. Where targets are already mixed, the distance is its expectation under them."""
    distances = distances.clone().fill_diagonal_(SAME_CLASS_DISTANCE)
    return (((targets[partners] @ distances) * targets).sum(1) / delta).tanh()


def transform(
    stylizer: Transfer,
    distances: Tensor,
    settings: StyleCutMixAutoSettings,
    batch: Batch,
    rng: Generator,
) -> Batch:
    def by_distance(batch: Batch, partners: Tensor, rng: Generator) -> Tensor:
        return auto_gamma(batch.targets, partners, distances, settings.delta)

    return transform_with(by_distance, stylizer, settings, batch, rng)


def build(given: dict[str, Any], resources: Resources) -> Transform:
    stylizer = load_stylizer(resources.files["stylizer"], resources.device)
    distances = load_distances(resources.files["distances"]).to(resources.device)
    return partial(transform, stylizer, distances, StyleCutMixAutoSettings(**given))
