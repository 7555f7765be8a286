"""DSU (Li et al., ICLR 2022): draws features' channel statistics anew, by the batch's spread."""

from numpy.random import Generator
from torch import Tensor

from stylebench.core.batch import Batch, Scored, cross_entropy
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


def objective(model: Classifier, batch: Batch, rng: Generator, p: Share = 0.5) -> Scored:
    """Returns the loss, with DSU applied after every stage, and twice in a timm stem."""
    features = model.standardise(batch.images)
    for stage in model.stem_and_stages():
        features = stage(features)
        if rng.random() < p and features.shape[2] > 1:  # one position has no deviation
            noise = rng.standard_normal((2, *features.shape[:2], 1, 1))
            features = dsu(features, sent(noise, features.device).float())
    return cross_entropy(model.head(features), batch.targets)
