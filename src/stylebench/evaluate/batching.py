"""How many images an evaluation passes through a classifier at once."""

import torch
from torch import Tensor, nn

from stylebench.core import fast_path
from stylebench.core.hardware import gpu_bytes, images_at_a_time
from stylebench.core.pixels import to_float

ON_A_CPU, ATTACKED_ON_A_CPU = 128, 32
# Larger batches are no faster on any GPU.
MAX_GPU_BATCH = 512
# The fraction of GPU memory to use. The rest is for a training's graph and images, and for cuDNN.
MEMORY_SHARE = 1 / 4
# Without gradients a few layers' outputs are held at a time; with them, all, and their gradients.
LARGEST_HELD, ALL_HELD = 8, 2


def batch_size(model: nn.Module, image: Tensor, attacked: bool = False) -> int:
    """Returns the batch size for images like the uint8 `image`, (1, 3, H, W). Needs eval mode."""
    device = next(model.parameters()).device
    if device.type == "cuda":
        return most_within(
            MEMORY_SHARE * gpu_bytes(device), model, to_float(image, device), attacked
        )
    return (
        ATTACKED_ON_A_CPU if attacked else min(ON_A_CPU, images_at_a_time(device, image.shape[2:]))
    )


def most_within(memory: float, model: nn.Module, image: Tensor, attacked: bool) -> int:
    """Returns the largest power-of-two batch size whose activations fit in `memory` bytes."""
    outputs: list[int] = []

    def note(layer: nn.Module, given: object, output: object) -> None:
        if isinstance(output, Tensor):
            outputs.append(output.nbytes)

    layers = (layer for layer in model.modules() if not list(layer.children()))
    hooks = [layer.register_forward_hook(note) for layer in layers]
    # No other pass has this shape, so cuDNN need not search for its best algorithms.
    searches, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, False
    with torch.no_grad(), fast_path.eagerly():
        model(image)
    torch.backends.cudnn.benchmark = searches
    for hook in hooks:
        hook.remove()
    needed = ALL_HELD * sum(outputs) if attacked else LARGEST_HELD * max(outputs)
    return min(MAX_GPU_BATCH, 1 << max(0, int(memory / needed).bit_length() - 1))
