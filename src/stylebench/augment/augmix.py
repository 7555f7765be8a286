"""AugMix (Hendrycks et al., ICLR 2020): the answers for an image and two distortions must agree."""

import math
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor
from torchvision.transforms.v2 import AugMix

from stylebench.augment.per_image import per_image
from stylebench.core.batch import Batch, Objective, Resources, Scored, cross_entropy
from stylebench.core.hardware import without_autocast
from stylebench.models.classifier import Classifier
from stylebench.spec.methods import AugMixSettings


def jensen_shannon(logits: Tensor) -> Tensor:
    """(views, N, classes): each view's divergence from the views' mean, averaged."""
    logs = logits.float().log_softmax(2)
    of_mean = logs.logsumexp(0) - math.log(len(logs))
    return (logs.exp() * (logs - of_mean)).sum(2).mean()


def build(given: dict[str, Any], resources: Resources) -> Objective:
    settings = AugMixSettings(**given)
    # The paper's nine operations, which leave out those that ImageNet-C tests with.
    policy = AugMix(settings.severity, all_ops=False)

    def objective(model: Classifier, batch: Batch, rng: Generator) -> Scored:
        with without_autocast(batch.images.device):
            distorted = [per_image(policy, batch.images, settings.p, rng) for _ in range(2)]
        logits = model(torch.cat([batch.images, *distorted])).unflatten(0, (3, -1))
        clean = cross_entropy(logits[0], batch.targets)
        return clean._replace(
            loss=clean.loss + settings.consistency_weight * jensen_shannon(logits)
        )

    return objective
