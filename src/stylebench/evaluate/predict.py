"""Logits, and accuracy from them."""

import torch
from torch import Tensor, nn

from stylebench.core.hardware import images_at_a_time
from stylebench.core.pixels import to_float
from stylebench.core.team import ALONE, Team
from stylebench.data.images import Images, chunks

CHUNK = 128


@torch.no_grad()
def predict(model: nn.Module, images: Images, team: Team = ALONE) -> Tensor:
    """(N, classes) float32 logits on the host, for uint8 `images`. A team shares the work."""
    model.eval()
    device = next(model.parameters()).device
    count = min(CHUNK, images_at_a_time(device, images[:1].shape[2:]))
    own = chunks(images, count, team.share(len(images)))
    logits = [model(to_float(chunk, device)).float() for chunk in own]
    return team.gather(torch.cat(logits).cpu() if logits else torch.empty(0))


def percent(outcomes: Tensor) -> float:
    return 100 * int(outcomes.sum()) / outcomes.numel()


def accuracy(logits: Tensor, labels: Tensor, top: int = 1) -> float:
    # Stable, so that a tie goes to the lower class, as it does with `argmax`.
    ranked = logits.argsort(dim=1, descending=True, stable=True)[:, :top]
    return percent((ranked == labels[:, None]).any(1))
