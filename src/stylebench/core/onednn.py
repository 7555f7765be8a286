"""Steers clear of a fault in oneDNN, which corrupts memory on a CPU that has only AVX2.

It lies in the weights' gradient of a strided, channels-last 1 x 1 convolution of under 8 channels,
as in the shortcut of a narrow residual network. It was seen in torch 2.14.1.
"""

import math
from functools import cache
from typing import Any

import torch
from torch import Tensor

AVX2_FLOATS = 8


@cache
def avoid_narrow_strided_convolutions() -> torch.library.Library:
    """Has torch's own kernel take those gradients, for as long as the cache holds the result.

    It wraps the operator, so it covers any network's layers, functional or compiled ones too.
    """
    backward = torch.library.get_kernel("aten::convolution_backward", "CPU")

    def guarded(keys: Any, gradient: Tensor, features: Tensor, weight: Tensor, *rest: Any) -> Any:
        _, stride, *_ = rest
        is_narrow = min(weight.shape[:2]) < AVX2_FLOATS
        is_at_risk = is_narrow and math.prod(weight.shape[2:]) == 1 and max(stride) > 1
        was_enabled = torch._C._get_mkldnn_enabled()
        torch._C._set_mkldnn_enabled(was_enabled and not is_at_risk)
        try:
            return backward.call_boxed(keys, gradient, features, weight, *rest)
        finally:
            torch._C._set_mkldnn_enabled(was_enabled)

    library = torch.library.Library("aten", "IMPL")
    library.impl("convolution_backward", guarded, "CPU", with_keyset=True)
    return library
