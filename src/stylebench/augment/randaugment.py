"""RandAugment (Cubuk et al., NeurIPS 2020), on torchvision's scale of 0 to 30."""

from typing import Any

from numpy.random import Generator
from torchvision.transforms.v2 import RandAugment

from stylebench.augment.per_image import per_image
from stylebench.core.batch import Batch, Resources, Transform
from stylebench.spec.methods import RandAugmentSettings


def build(given: dict[str, Any], resources: Resources) -> Transform:
    settings = RandAugmentSettings(**given)
    policy = RandAugment(settings.operations, settings.magnitude)

    def transform(batch: Batch, rng: Generator) -> Batch:
        return Batch(per_image(policy, batch.images, settings.p, rng), batch.targets)

    return transform
