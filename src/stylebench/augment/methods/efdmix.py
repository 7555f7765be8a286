"""EFDMix (Zhang et al., CVPR 2022): blends two images' whole distributions of each channel."""

from collections.abc import Sequence

import torch
from numpy.random import Generator
from torch import Size, Tensor, nn

from stylebench.augment.hidden_features import HiddenFeatures
from stylebench.augment.pairs import draw_blend
from stylebench.core.batch import Batch
from stylebench.models.classifier import Classifier
from stylebench.spec.base import Positive, Share


def efdmix(features: Tensor, partners: Tensor, kept: Tensor) -> Tensor:
    """Each value moves towards the partner's of the same rank; `kept` is (N, 1, 1, 1).

    What is taken away is detached, so an image's own features get the whole gradient.
    """
    values, order = features.flatten(2).contiguous().sort(stable=True)
    matched = torch.empty_like(values).scatter(2, order, values[partners]).view(features.shape)
    return features + (1 - kept) * (matched - features.detach())


class Objective(HiddenFeatures):
    def __init__(self, p: Share = 0.5, alpha: Positive = 0.1) -> None:
        super().__init__(p)
        self.alpha = alpha

    def sites(self, model: Classifier) -> tuple[Sequence[nn.Module], range]:
        """After each stage but the last, as MixStyle is."""
        return list(model.stages), range(len(model.stages) - 1)

    def draw_site(self, batch: Batch, rng: Generator, shape: Size) -> Sequence[Tensor]:
        return draw_blend(batch, self.alpha, rng)

    def alter(self, features: Tensor, *drawn: Tensor) -> Tensor:
        partners, kept = drawn
        return efdmix(features, partners, kept.to(features.dtype))
