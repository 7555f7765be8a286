"""Readies a job's device, chooses its fast path, and explains running out of memory."""

import os
import shlex
from functools import cache
from tempfile import TemporaryDirectory

import torch

from stylebench.core.fast_path import FastPath
from stylebench.core.hardware import best_device, describe, tune_cudnn
from stylebench.core.onednn import avoid_narrow_strided_convolutions
from stylebench.errors import StylebenchError
from stylebench.runner.gpus import was_given_a_gpu
from stylebench.store.fingerprints import digest
from stylebench.store.kinds import traits_of
from stylebench.store.layout import COMPILED
from stylebench.store.step import Request


def refuse_an_unusable_gpu() -> None:
    """Tries one kernel, since torch only warns of a card or driver that it can't use."""
    if not (was_given_a_gpu() or torch.cuda.is_available()):
        return
    try:
        torch.ones(1, device=f"cuda:{os.environ.get('LOCAL_RANK', 0)}").add_(1).item()
    except (AssertionError, RuntimeError) as error:  # the first is a build without CUDA's
        reason = str(error).strip().partition("\n")[0]
        raise StylebenchError(
            f"This job was given a GPU that torch can't use ({reason}). The README says which "
            f"cards and drivers suit torch {torch.__version__}. To use the CPU, set "
            "CUDA_VISIBLE_DEVICES to nothing, or `gpus: false` in slurm/site.yaml."
        ) from None


def fast_path_for(request: Request | None, memory_share: float = 1) -> FastPath:
    device = best_device()
    on_gpu = device.type == "cuda"
    avoid_narrow_strided_convolutions()
    if on_gpu:
        tune_cudnn()
        torch.cuda.empty_cache()  # what an earlier step of this job left
        torch.cuda.set_per_process_memory_fraction(float(memory_share), device)
    if request is None or request.compile is False:
        eager = FastPath()
        if on_gpu and request:
            eager.note("the step", "eager, by training.compile or for an objective of your own")
        return eager
    compiles = request.compile is True or (on_gpu and request.repays_compiling)
    # A CPU's kernels are built for its own instructions, by a command that can't quote its paths.
    shared = str(COMPILED.absolute() / digest([describe(device), torch.__version__]))
    if compiles and (on_gpu or shlex.quote(shared) == shared):
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = shared
    if compiles and on_gpu:
        os.environ["TRITON_CACHE_DIR"] = _own_triton_cache().name
    return FastPath(compiles, captures=on_gpu, is_forced=request.compile is True)


@cache
def _own_triton_cache() -> TemporaryDirectory[str]:
    """Triton's cache is not safe to share on a network file system, so each process has its own.

    Inductor's shared one holds the finished kernels too, and copies them here.
    """
    return TemporaryDirectory(prefix="stylebench-triton-", ignore_cleanup_errors=True)


def memory_message(kind: str) -> str:
    return (
        f"The step ran out of memory on {describe(best_device())}. "
        f"{traits_of(kind).memory_advice} Check too that no other program holds the memory."
    )
