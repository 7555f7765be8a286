"""The convolution of the encoder and the decoder."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad

from stylebench.core.hardware import without_autocast

# Along one axis, which of a kernel's three taps carry a pixel to each of the four that it reaches.
REACH = torch.tensor([[0.0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]])
FOLD = torch.kron(REACH, REACH)

_KERNELS: WeakKeyDictionary["Conv", tuple[object, Tensor]] = WeakKeyDictionary()


def padded(features: Tensor, edges: Sequence[int], mode: str = "reflect") -> Tensor:
    """Returns `features` padded. Compiled, it restores channels-last, which CUDA's pad loses."""
    features = pad(features, list(edges), mode)
    if torch.compiler.is_compiling():
        return features.contiguous(memory_format=torch.channels_last)
    return features


class Conv(nn.Conv2d):
    """A 3 x 3 convolution. It reflection-pads the `edges` (left, right, top, bottom) that are 1."""

    fold: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3)
        self.register_buffer("fold", FOLD.clone(), persistent=False)

    def forward(
        self, features: Tensor, edges: Sequence[int] = (1, 1, 1, 1), stride: int = 1
    ) -> Tensor:
        if features.requires_grad or self.weight.requires_grad:
            return conv2d(padded(features, edges), self.weight, self.bias, stride)
        # Autocast would pad in float32, which only a gradient gains from, and recast the weights.
        if torch.is_autocast_enabled(device := features.device.type):
            features = features.to(torch.get_autocast_dtype(device))
        with without_autocast(features.device):
            features = padded(features, edges) if any(edges) else features
        return conv2d(features, self.kernel(features.dtype), self.bias, stride)

    def kernel(self, dtype: torch.dtype, folded: bool = False) -> Tensor:
        """Returns the weights in `dtype`. Frozen ones on the CPU are cached until they change.

        The `folded` one is 4 x 4, for a transposed convolution that does an upsampling too.
        """
        if torch.compiler.is_compiling():  # a graph can't look at versions
            return self._cast(dtype, folded).contiguous(memory_format=torch.channels_last)
        weight = self.weight
        # Fused optimisers and a graph's replay move no version counter. And a graph may read a
        # cached kernel, which the next dtype's would free.
        if weight.requires_grad or weight.is_cuda:
            return self._cast(dtype, folded)
        # Weights made in inference mode have no version counter, so their kernel is never reused.
        version = object() if weight.is_inference() else weight._version
        state = (weight.data_ptr(), version, dtype, folded)
        if self not in _KERNELS or _KERNELS[self][0] != state:
            _KERNELS[self] = state, self._cast(dtype, folded)
        return _KERNELS[self][1]

    def _cast(self, dtype: torch.dtype, folded: bool) -> Tensor:
        kernel = self.weight.detach()
        if folded:
            taps = kernel.permute(1, 2, 3, 0).flatten(1, 2)  # (inputs, 9, outputs)
            kernel = (self.fold @ taps).unflatten(1, (4, 4)).permute(0, 3, 1, 2)
        return kernel.to(dtype)
