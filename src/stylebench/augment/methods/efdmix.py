"""EFDMix (Zhang et al., CVPR 2022): blends two images' whole distributions of each channel."""

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.augment.pairs import draw_partners
from stylebench.core.batch import Batch, Scored, cross_entropy
from stylebench.core.hardware import sent
from stylebench.models.classifier import Classifier
from stylebench.spec.base import Positive, Share


def efdmix(features: Tensor, partners: Tensor, kept: Tensor) -> Tensor:
    """Each value moves towards the partner's of the same rank; `kept` is (N, 1, 1, 1).

    What is taken away is detached, so an image's own features get the whole gradient.
    """
    values, order = features.flatten(2).contiguous().sort(stable=True)
    matched = torch.empty_like(values).scatter(2, order, values[partners]).view(features.shape)
    return features + (1 - kept) * (matched - features.detach())


def objective(
    model: Classifier, batch: Batch, rng: Generator, p: Share = 0.5, alpha: Positive = 0.1
) -> Scored:
    """Returns the loss, with EFDMix applied after each stage but the last, as MixStyle is."""
    features = model.standardise(batch.images)
    for index, stage in enumerate(model.stages):
        if index and rng.random() < p:
            kept = sent(rng.beta(alpha, alpha, (len(features), 1, 1, 1)), features.device)
            features = efdmix(features, draw_partners(batch, rng), kept.to(features.dtype))
        features = stage(features)
    return cross_entropy(model.head(features), batch.targets)
