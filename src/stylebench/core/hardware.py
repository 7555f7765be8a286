"""Which device does the work, and in which precision."""

import math
from collections.abc import Sequence

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from stylebench.spec.base import Precision

# Pixels in one pass through a network. The CPU's are few enough for its cache.
CPU_PIXELS, GPU_PIXELS = 2**17, 2**22


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")


def sent(values: ArrayLike | Tensor, device: torch.device) -> Tensor:
    """Host values on `device`. A plain copy would wait for all the GPU's queued work."""
    tensor = torch.as_tensor(values)
    if device.type == "cuda" and tensor.is_cpu:
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=True)


def has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, so only native support counts."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    enabled = precision == "mixed" and has_bfloat16(device)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


def without_autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, enabled=False)


def images_at_a_time(device: torch.device, shape: Sequence[int]) -> int:
    return max(1, (CPU_PIXELS if device.type == "cpu" else GPU_PIXELS) // math.prod(shape))


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    else:
        name = torch.cpu.get_capabilities()["cpu_name"]
    return f"{name} ({device.type.upper()}, {'with' if has_bfloat16(device) else 'no'} bfloat16)"
