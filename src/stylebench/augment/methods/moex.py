"""MoEx (Li et al., CVPR 2021): gives early features the positional moments of another image's."""

from collections.abc import Sequence

from numpy.random import Generator
from torch import Size, Tensor, nn

from stylebench.augment.hidden_features import HiddenFeatures
from stylebench.augment.pairs import draw_partners, mix_targets
from stylebench.core.batch import Batch
from stylebench.models.classifier import Classifier
from stylebench.spec.base import Share
from stylebench.style.adain import VARIANCE_FLOOR, Moments, adain


def moex(features: Tensor, partners: Tensor) -> Tensor:
    """The moments are over the channels at each position, (N, 1, H, W), as in PONO."""
    exact = features.float()
    own = Moments(exact.mean(1, keepdim=True), (exact.var(1, keepdim=True) + VARIANCE_FLOOR).sqrt())
    return adain(exact, own.take(partners), own).to(features.dtype)


class Objective(HiddenFeatures):
    def __init__(self, p: Share = 0.5, own_label: Share = 0.9) -> None:
        super().__init__(p)
        self.own_label = own_label

    def sites(self, model: Classifier) -> tuple[Sequence[nn.Module], range]:
        """After a timm network's stem, and after any other's first stage."""
        parts = model.stem_and_stages()
        before = max(1, len(parts) - len(model.stages))
        return parts, range(before - 1, before)

    def draw_site(self, batch: Batch, rng: Generator, shape: Size) -> Sequence[Tensor]:
        return [draw_partners(batch, rng)]

    def alter(self, features: Tensor, *drawn: Tensor) -> Tensor:
        return moex(features, *drawn)

    def relabel(self, batch: Batch, *drawn: Tensor) -> Tensor:
        (partners,) = drawn
        return mix_targets(batch, partners, 1 - self.own_label)
