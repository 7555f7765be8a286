"""MixStyle (Zhou et al., ICLR 2021): blends the channel statistics of two images' features."""

from numpy.random import Generator
from torch import Tensor

from stylebench.augment.pairs import draw_partners
from stylebench.core.batch import Batch, Scored, cross_entropy
from stylebench.core.hardware import sent
from stylebench.models.classifier import Classifier
from stylebench.spec.base import Positive, Share
from stylebench.style.adain import Moments, adain


def mixstyle(features: Tensor, partners: Tensor, kept: Tensor) -> Tensor:
    """Returns features with mixed statistics. `kept` (N, 1, 1, 1) weighs an image's own."""
    own = Moments.of(features.detach())
    mixed = Moments(*(moment[partners].lerp(moment, kept) for moment in own))
    return adain(features, mixed, own).to(features.dtype)


def objective(
    model: Classifier, batch: Batch, rng: Generator, p: Share = 0.5, alpha: Positive = 0.1
) -> Scored:
    """Returns the loss. The last stage is not mixed: its statistics hold class, not style."""
    features = model.standardise(batch.images)
    for index, stage in enumerate(model.stages):
        if index and rng.random() < p:
            kept = sent(rng.beta(alpha, alpha, (len(features), 1, 1, 1)), features.device)
            features = mixstyle(features, draw_partners(batch, rng), kept.float())
        features = stage(features)
    return cross_entropy(model.head(features), batch.targets)
