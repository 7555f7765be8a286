"""Logits, and accuracy from them."""

import torch
from torch import Tensor, nn

from stylebench.core.pixels import to_float

CHUNK = 128


@torch.no_grad()
def predict(model: nn.Module, images: Tensor) -> Tensor:
    """(N, classes) float32 logits on the host, for uint8 `images`."""
    model.eval()
    device = next(model.parameters()).device
    logits = [model(to_float(chunk, device)) for chunk in images.split(CHUNK)]
    return torch.cat(logits).float().cpu()


def percent(outcomes: Tensor) -> float:
    return 100 * int(outcomes.sum()) / outcomes.numel()


def accuracy(logits: Tensor, labels: Tensor, top: int = 1) -> float:
    # Stable, so that a tie goes to the lower class, as it does with `argmax`.
    ranked = logits.argsort(dim=1, descending=True, stable=True)[:, :top]
    return percent((ranked == labels[:, None]).any(1))
