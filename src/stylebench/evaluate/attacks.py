"""FGSM and PGD, through torchattacks.

Images are in [0, 1] and the model standardises them, so `epsilon` is in pixel units.
"""

from collections.abc import Callable

import torch
import torchattacks
from torch import Tensor, nn

from stylebench.core.hardware import sent
from stylebench.core.pixels import to_float
from stylebench.data.dataset import Split
from stylebench.data.images import chunks
from stylebench.evaluate.batching import batch_size

# PGD's steps add up to this many epsilons, which is enough to cross the ball from any start.
REACH = 2.5

Attack = Callable[[Tensor, Tensor], Tensor]  # of images and labels


def fgsm(model: nn.Module, epsilon: float) -> Attack:
    attack: Attack = torchattacks.FGSM(model, eps=epsilon)
    return attack


def pgd(model: nn.Module, epsilon: float, steps: int) -> Attack:
    attack: Attack = torchattacks.PGD(model, epsilon, REACH * epsilon / steps, steps)
    return attack


def classes_under(
    attack: Attack, model: nn.Module, split: Split, first: int | None = None
) -> Tensor:
    """Returns the classes predicted for the `first` images, each attacked with its true label."""
    model.eval()
    device, rows = next(model.parameters()).device, slice(first)
    predicted, size = [], batch_size(model, split.images[:1], attacked=True)
    pairs = zip(chunks(split.images, size, rows), split.labels[rows].split(size), strict=True)
    for images, labels in pairs:
        attacked = attack(to_float(images, device), sent(labels, device))
        with torch.no_grad():
            predicted.append(model(attacked).argmax(1))
    return torch.cat(predicted).cpu()
