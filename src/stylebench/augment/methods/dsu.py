"""DSU (Li et al., ICLR 2022): draws features' channel statistics anew, by the batch's spread."""

from collections.abc import Sequence

from numpy.random import Generator
from torch import Size, Tensor, nn

from stylebench.augment.hidden_features import HiddenFeatures
from stylebench.core.batch import Batch
from stylebench.core.hardware import sent
from stylebench.models.classifier import Classifier
from stylebench.spec.base import Share
from stylebench.style.adain import Moments, adain

SPREAD_FLOOR = 1e-6


def dsu(features: Tensor, noise: Tensor) -> Tensor:
    """Returns features whose means and deviations are shifted by `noise`, (2, N, C, 1, 1)."""
    own = Moments.of(features)
    # Over N and not N - 1, which also gives a last batch of one image a spread.
    spreads = ((moment.var(0, correction=0) + SPREAD_FLOOR).sqrt() for moment in own)
    drawn = Moments(*map(Tensor.addcmul, own, noise, spreads))
    return adain(features, drawn, own).to(features.dtype)


class Objective(HiddenFeatures):
    def __init__(self, p: Share = 0.5) -> None:
        super().__init__(p)

    def sites(self, model: Classifier) -> tuple[Sequence[nn.Module], range]:
        """After every stage, and twice in a timm stem."""
        parts = model.stem_and_stages()
        return parts, range(len(parts))

    def draw_site(self, batch: Batch, rng: Generator, shape: Size) -> Sequence[Tensor]:
        if not _has_deviation(shape):
            return [batch.images.new_empty(0)]
        noise = rng.standard_normal((2, len(batch.images), shape[0], 1, 1))
        return [sent(noise, batch.images.device).float()]

    def alter(self, features: Tensor, *drawn: Tensor) -> Tensor:
        return dsu(features, *drawn) if _has_deviation(features.shape[1:]) else features


def _has_deviation(shape: Size) -> bool:
    """A feature map of one position has none."""
    return shape[1] > 1
