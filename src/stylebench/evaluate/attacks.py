"""FGSM, through torchattacks."""

import torch
import torchattacks
from torch import Tensor, nn

from stylebench.core.pixels import to_float
from stylebench.data.dataset import Split
from stylebench.data.images import chunks

# PyramidNet-200 keeps 150 MB an image for the backward pass.
CHUNK = 32


def fgsm(model: nn.Module, images: Tensor, labels: Tensor, epsilon: float) -> Tensor:
    """`images` are in [0, 1] and the model standardises them, so `epsilon` is in pixel units."""
    attacked: Tensor = torchattacks.FGSM(model, eps=epsilon)(images, labels)
    return attacked


def classes_under_fgsm(model: nn.Module, split: Split, epsilon: float) -> Tensor:
    """(N,) predicted classes, each image attacked with its true label."""
    model.eval()
    device = next(model.parameters()).device
    predicted = []
    for images, labels in zip(chunks(split.images, CHUNK), split.labels.split(CHUNK), strict=True):
        attacked = fgsm(model, to_float(images, device), labels.to(device), epsilon)
        with torch.no_grad():
            predicted.append(model(attacked).argmax(1))
    return torch.cat(predicted).cpu()
