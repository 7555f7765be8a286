"""Logits, and accuracy from them."""

import torch
from torch import Tensor, nn

from stylebench.core.chunking import at_fixed_shape, chunk_size
from stylebench.core.distributed import SINGLE_PROCESS, Distributed
from stylebench.core.pixels import to_float
from stylebench.data.images import Images, chunks
from stylebench.evaluate.batching import batch_size

# Random views are drawn for this many images at a time, so the draws are the same on every device.
CHUNK = 128


@torch.no_grad()
def predict(
    model: nn.Module,
    images: Images,
    group: Distributed = SINGLE_PROCESS,
    most: int | None = None,
) -> Tensor:
    """Returns (N, classes) float32 CPU logits for uint8 `images`, sharded over the process group.

    `most` is the batch size. Give it in repeated calls: finding it on a GPU takes a forward pass.
    """
    model.eval()
    device, rows = next(model.parameters()).device, group.shard(len(images))
    size = chunk_size(rows.stop - rows.start, most or batch_size(model, images[:1]), device)
    own = (to_float(chunk, device) for chunk in chunks(images, size, rows))
    logits = [at_fixed_shape(model, size, chunk).float() for chunk in own]
    return group.gather(torch.cat(logits).cpu() if logits else torch.empty(0))


def percent(outcomes: Tensor) -> float:
    return 100 * int(outcomes.sum()) / outcomes.numel()


def hits(logits: Tensor, labels: Tensor, top: int = 1) -> Tensor:
    # Stable, so that a tie goes to the lower class, as it does with `argmax`.
    ranked = logits.argsort(dim=1, descending=True, stable=True)[:, :top]
    return (ranked == labels[:, None]).any(1)


def accuracy(logits: Tensor, labels: Tensor, top: int = 1) -> float:
    return percent(hits(logits, labels, top))
