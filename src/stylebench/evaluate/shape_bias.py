"""Whether an ImageNet classifier goes by shape or by texture (Geirhos et al., ICLR 2019)."""

import torch
from torch import Tensor, nn

from stylebench.data.cue_conflict import CATEGORIES
from stylebench.data.dataset import Split
from stylebench.errors import StylebenchError
from stylebench.evaluate.predict import predict

IMAGENET_CLASSES = 1000


def cues_followed(model: nn.Module, conflicts: Split) -> Tensor:
    """Returns (2, N): whether the model names each image's shape, and whether its texture."""
    chances = predict(model, conflicts.images).softmax(1)
    if (classes := chances.shape[1]) != IMAGENET_CLASSES:
        raise StylebenchError(f"Shape bias needs ImageNet's 1,000 classes, and not {classes}.")
    # By the mean, since a sum would favour the categories of many classes.
    decided = torch.stack([chances[:, own].mean(1) for own in CATEGORIES.values()]).argmax(0)
    cues = torch.stack([conflicts.labels // len(CATEGORIES), conflicts.labels % len(CATEGORIES)])
    return cues == decided
