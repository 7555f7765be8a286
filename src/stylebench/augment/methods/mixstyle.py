"""MixStyle (Zhou et al., ICLR 2021): blends the channel statistics of two images' features."""

from collections.abc import Sequence

from numpy.random import Generator
from torch import Size, Tensor, nn

from stylebench.augment.hidden_features import HiddenFeatures
from stylebench.augment.pairs import draw_blend
from stylebench.core.batch import Batch
from stylebench.models.classifier import Classifier
from stylebench.spec.base import Positive, Share
from stylebench.style.adain import Moments, adain


def mixstyle(features: Tensor, partners: Tensor, kept: Tensor) -> Tensor:
    """Returns features with mixed statistics. `kept` (N, 1, 1, 1) weighs an image's own."""
    own = Moments.of(features.detach())
    mixed = Moments(*(moment[partners].lerp(moment, kept) for moment in own))
    return adain(features, mixed, own).to(features.dtype)


class Objective(HiddenFeatures):
    def __init__(self, p: Share = 0.5, alpha: Positive = 0.1) -> None:
        super().__init__(p)
        self.alpha = alpha

    def sites(self, model: Classifier) -> tuple[Sequence[nn.Module], range]:
        """The last stage is not mixed: its statistics hold class, not style."""
        return list(model.stages), range(len(model.stages) - 1)

    def draw_site(self, batch: Batch, rng: Generator, shape: Size) -> Sequence[Tensor]:
        return draw_blend(batch, self.alpha, rng)

    def alter(self, features: Tensor, *drawn: Tensor) -> Tensor:
        partners, kept = drawn
        return mixstyle(features, partners, kept.float())
