"""MoEx (Li et al., CVPR 2021): gives early features the positional moments of another image's."""

from numpy.random import Generator
from torch import Tensor

from stylebench.augment.pairs import draw_partners, mix_targets
from stylebench.core.batch import Batch, Scored, cross_entropy
from stylebench.models.classifier import Classifier
from stylebench.spec.base import Share
from stylebench.style.adain import VARIANCE_FLOOR, Moments, adain


def moex(features: Tensor, partners: Tensor) -> Tensor:
    """The moments are over the channels at each position, (N, 1, H, W), as in PONO."""
    exact = features.float()
    own = Moments(exact.mean(1, keepdim=True), (exact.var(1, keepdim=True) + VARIANCE_FLOOR).sqrt())
    return adain(exact, own.take(partners), own).to(features.dtype)


def objective(
    model: Classifier, batch: Batch, rng: Generator, p: Share = 0.5, own_label: Share = 0.9
) -> Scored:
    """After a timm network's stem, and after any other's first stage."""
    if rng.random() >= p:
        return cross_entropy(model(batch.images), batch.targets)
    parts, partners = model.stem_and_stages(), draw_partners(batch, rng)
    site = max(1, len(parts) - len(model.stages))
    features = model.standardise(batch.images)
    for index, part in enumerate(parts):
        features = part(moex(features, partners) if index == site else features)
    return cross_entropy(model.head(features), mix_targets(batch, partners, 1 - own_label))
