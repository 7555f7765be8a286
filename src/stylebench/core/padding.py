"""Pads channels with zeros for speed. Saved weights and parameter counts stay unpadded."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


def cut(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    return tensor[tuple(map(slice, shape))]


def grown(tensor: Tensor, like: Tensor) -> Tensor:
    padded = torch.zeros_like(like)
    cut(padded, tensor.shape).copy_(tensor)
    return padded


def true_shape(weight: Tensor) -> Sequence[int]:
    return getattr(weight, "true_shape", weight.shape)


def pad_layer(layer: nn.Conv2d | nn.BatchNorm2d, multiple: int) -> None:
    """Pads the layer's channels to a `multiple`. Its attributes and `state_dict` stay unpadded."""
    tensors = {name: tensor for name, tensor in layer.state_dict().items() if tensor.ndim}
    layer.true_shapes = {name: tensor.shape for name, tensor in tensors.items()}  # type: ignore[assignment]
    for name, tensor in tensors.items():
        channels = [-(-size // multiple) * multiple for size in tensor.shape[:2]]
        layout = torch.channels_last if tensor.ndim == 4 else torch.contiguous_format
        like = tensor.new_empty(*channels, *tensor.shape[2:]).contiguous(memory_format=layout)
        padded = grown(tensor, like)
        if isinstance(before := getattr(layer, name), nn.Parameter):
            padded = nn.Parameter(padded, before.requires_grad)
            padded.true_shape = tensor.shape  # type: ignore[attr-defined]
        setattr(layer, name, padded)
    layer.register_state_dict_post_hook(_give_true_shapes)  # type: ignore[no-untyped-call]
    layer.register_load_state_dict_pre_hook(_take_true_shapes)  # type: ignore[no-untyped-call]


def _give_true_shapes(layer: nn.Module, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    for name, shape in vars(layer)["true_shapes"].items():
        state[prefix + name] = cut(state[prefix + name], shape)


def _take_true_shapes(layer: nn.Module, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    for name in vars(layer)["true_shapes"]:
        state[prefix + name] = grown(state[prefix + name], like=getattr(layer, name))
