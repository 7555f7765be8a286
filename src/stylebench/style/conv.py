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


class Conv(nn.Conv2d):
    """3 x 3, with reflection at those of the left, right, top and bottom `edges` that are 1."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3)

    def forward(
        self, features: Tensor, edges: Sequence[int] = (1, 1, 1, 1), stride: int = 1
    ) -> Tensor:
        if features.requires_grad or self.weight.requires_grad:
            return conv2d(pad(features, list(edges), "reflect"), self.weight, self.bias, stride)
        # Autocast would pad in float32, which only a gradient gains from, and recast the weights.
        if torch.is_autocast_enabled(device := features.device.type):
            features = features.to(torch.get_autocast_dtype(device))
        with without_autocast(features.device):
            padded = pad(features, list(edges), "reflect") if any(edges) else features
        return conv2d(padded, self.kernel(features.dtype), self.bias, stride)

    def kernel(self, dtype: torch.dtype, folded: bool = False) -> Tensor:
        """Kept until the weights change.

        The `folded` one is 4 x 4, for a transposed convolution that does an upsampling too.
        """
        weight = self.weight
        # Weights made in inference mode count no changes, so theirs is never kept.
        version = object() if weight.is_inference() else weight._version
        state = (weight.data_ptr(), version, dtype, folded)
        if self not in _KERNELS or _KERNELS[self][0] != state:
            kernel = weight.detach()
            if folded:
                taps = kernel.permute(1, 2, 3, 0).flatten(1, 2)  # (inputs, 9, outputs)
                kernel = (FOLD.to(taps.device) @ taps).unflatten(1, (4, 4)).permute(0, 3, 1, 2)
            _KERNELS[self] = state, kernel.to(dtype)
        return _KERNELS[self][1]
