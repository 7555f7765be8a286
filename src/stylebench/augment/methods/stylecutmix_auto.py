"""StyleCutMix with auto-gamma: the further apart two classes' styles, the less they are mixed."""

from numpy.random import Generator
from torch import Tensor

from stylebench.augment.methods.stylecutmix import stylecutmix
from stylebench.augment.pairs import Box, draw_partners
from stylebench.core.batch import Batch, Resources
from stylebench.spec.base import Positive, Share
from stylebench.style.standardised import Standardised
from stylebench.style.transfer import Transfer

PART_INFO = {"order": 70, "stylizer_passes": 3}
# From the authors' code; Eq. 15 would give 0.
SAME_CLASS_DISTANCE = 2.0


def auto_gamma(targets: Tensor, partners: Tensor, distances: Tensor, delta: float) -> Tensor:
    """Returns gamma by Eq. 16. For soft labels it takes the expected class distance."""
    distances = distances.clone().fill_diagonal_(SAME_CLASS_DISTANCE)
    return (((targets[partners] @ distances) * targets).sum(1) / delta).tanh()


def transform(
    batch: Batch,
    rng: Generator,
    stylizer: Transfer,
    distances: Tensor,
    p: Share = 0.5,
    alpha: Positive = 1.0,
    r: Share = 0.7,
    delta: Positive = 3.0,
    standardised: bool = False,
    resources: Resources | None = None,
) -> Batch:
    if rng.random() >= p:
        return batch
    stylizer = Standardised(stylizer, resources) if standardised else stylizer
    partners, box = draw_partners(batch, rng), Box.draw(batch, alpha, rng)
    gamma = auto_gamma(batch.targets, partners, distances, delta)
    return stylecutmix(batch, partners, stylizer, box, rng.beta(alpha, alpha), gamma, r)
