"""Runs a network on chunks of a batch, which the fast path pads to a few fixed sizes.

Each new shape costs a compilation, and on a GPU a search for cuDNN's best algorithms.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from stylebench.core import fast_path

MULTIPLE = 16


def has_fixed_shapes(device: torch.device) -> bool:
    return device.type == "cuda" or fast_path.current().compiles


def chunk_size(count: int, most: int, device: torch.device) -> int:
    """Returns `most`, or at fixed shapes the size that splits `count` rows with little padding."""
    if not has_fixed_shapes(device):
        return most
    even = math.ceil(count / math.ceil(count / most)) if count else 1
    if even < MULTIPLE:  # a power of two
        return min(most, 1 << (even - 1).bit_length())
    return min(most, MULTIPLE * math.ceil(even / MULTIPLE))


def at_fixed_shape(function: Callable[..., Tensor], size: int, *chunks: Tensor) -> Tensor:
    """Returns `function(*chunks)`, run padded to `size` rows. It must treat rows independently."""
    count, device = len(chunks[0]), chunks[0].device
    if not has_fixed_shapes(device):
        return function(*chunks)
    if count < size:
        rows = torch.arange(size, device=device).clamp_(max=count - 1)
        chunks = tuple(chunk[rows] for chunk in chunks)
    return function(*map(_in_one_layout, chunks))[:count]


def in_chunks(
    function: Callable[..., Tensor], tensors: Sequence[Tensor], most: int | None = None
) -> Tensor:
    """Returns `function(*tensors)`, computed on at most `most` rows at a time."""
    count = len(tensors[0])
    size = chunk_size(count, most or count + MULTIPLE, tensors[0].device)
    chunks = zip(*(tensor.split(size) for tensor in tensors), strict=True)
    results = [at_fixed_shape(function, size, *chunk) for chunk in chunks]
    return torch.cat(results) if results[1:] else results[0]


def _in_one_layout(tensor: Tensor) -> Tensor:
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor
