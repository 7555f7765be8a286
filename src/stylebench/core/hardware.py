"""Which device does the work, and in which precision."""

import math
import os
from collections.abc import Sequence

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from stylebench.spec.base import Precision

# Pixels in one pass through a network. The CPU's limit keeps the activations in its cache.
CPU_PIXELS, GPU_PIXELS = 2**17, 2**23
# The stylizer needs under an eighth of this, which leaves the rest to the classifier.
GPU_BYTES_A_PIXEL = 2**13
# What a job may cache: this share of its GPU's memory, or of its threads' part of the host's.
GPU_CACHE_SHARE, HOST_CACHE_SHARE = 1 / 8, 1 / 2
# However many cores there are, that part counts as no less: a laptop has many, and runs few jobs.
MIN_HOST_PART = 1 / 8
# Every Slurm job asks for enough memory to spare this much.
MAX_HOST_CACHE_BYTES = 2e9


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")


def sent(values: ArrayLike | Tensor, device: torch.device) -> Tensor:
    """Returns `values` on `device`, copied without waiting for the GPU's queued work."""
    tensor = torch.as_tensor(values)
    if device.type == "cuda" and tensor.is_cpu:
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=True)


def has_bfloat16(device: torch.device) -> bool:
    """Returns whether `device` has native bfloat16. Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def reduced_dtype(
    device: torch.device, precision: Precision, stylising: bool = False
) -> torch.dtype | None:
    """Returns the 16-bit dtype in which convolutions run, or None for float32.

    Stylising has no gradients to need bfloat16's range, and float16 gives 10 dB more PSNR.
    """
    if precision == "float32":
        return None
    if device.type == "cuda" and (stylising or not has_bfloat16(device)):
        return torch.float16
    return torch.bfloat16 if has_bfloat16(device) else None


def autocast(device: torch.device, precision: Precision, stylising: bool = False) -> torch.autocast:
    dtype = reduced_dtype(device, precision, stylising)
    # A CUDA graph must cast the weights anew each time.
    return torch.autocast(
        device.type, dtype, enabled=dtype is not None, cache_enabled=device.type != "cuda"
    )


def without_autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, enabled=False)


def tune_cudnn() -> None:
    """Turns on cuDNN's autotuning, and turns off its rounding of float32 to TF32."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False


def gpu_bytes(device: torch.device) -> float:
    """Returns the GPU memory that this job may use: all of it, or its fraction of a shared GPU."""
    whole: int = torch.cuda.get_device_properties(device).total_memory
    return whole * torch.cuda.get_per_process_memory_fraction(device)


def cache_bytes(device: torch.device) -> float:
    """Returns the memory that a job may fill with results that it would otherwise compute again."""
    if device.type == "cuda":
        return GPU_CACHE_SHARE * gpu_bytes(device)
    whole = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    part = max(MIN_HOST_PART, torch.get_num_threads() / (os.cpu_count() or 1))
    return min(MAX_HOST_CACHE_BYTES, HOST_CACHE_SHARE * part * whole)


def images_at_a_time(device: torch.device, shape: Sequence[int]) -> int:
    pixels = CPU_PIXELS
    if device.type == "cuda":
        pixels = min(GPU_PIXELS, int(gpu_bytes(device) / GPU_BYTES_A_PIXEL))
    return max(1, pixels // math.prod(shape))


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    else:
        name = torch.cpu.get_capabilities()["cpu_name"]
    return f"{name} ({device.type.upper()}, {'with' if has_bfloat16(device) else 'no'} bfloat16)"
