"""Captures a training step as one CUDA graph, which replays without Python's launch overhead."""

import gc
import pickle
import random
import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from stylebench.core import fast_path
from stylebench.core.hardware import gpu_bytes
from stylebench.errors import StylebenchError, is_out_of_memory

# These compile, let cuDNN choose its algorithms, and create the optimiser's state.
WARM_UP_CALLS = 3
# A graph keeps its memory to itself, and an eager step needs as much again beside it.
ROOM_NEEDED = 2.5
PART = "the step"


class Captured:
    """Runs a function as a CUDA graph. Every call must pass the same function and tensor shapes.

    The warm-up calls are real ones and capturing runs nothing, so no step is taken twice. The work
    is not kept: as a bound method it would make a cycle, and the graph would outlive its run.
    """

    def __init__(self) -> None:
        self.calls = 0
        self.obstacle = ""
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, work: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
        """Returns `work(*tensors)`, in a tensor that the next call overwrites."""
        if self.obstacle or not fast_path.current().captures:
            return work(*tensors)
        self.calls += 1
        if self.calls <= WARM_UP_CALLS:
            return self._warm_up(work, tensors)
        if self.graph is None:
            self.inputs = [tensor.clone() for tensor in tensors]
            self.graph, self.result = _capture(work, self.inputs)
            fast_path.current().note(PART, "captured")
        for kept, tensor in zip(self.inputs, tensors, strict=True):
            kept.copy_(tensor)
        self.graph.replay()
        return self.result

    def _warm_up(self, work: Callable[..., Tensor], tensors: tuple[Tensor, ...]) -> Tensor:
        if self.calls == 1:
            self.side_stream = torch.cuda.Stream()
        self.side_stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.side_stream):
            if self.calls < WARM_UP_CALLS:
                result = work(*tensors)
            else:
                result, self.obstacle = _rehearse(work, tensors)
        torch.cuda.synchronize()
        if self.obstacle:
            fast_path.current().note(PART, f"not captured, since {self.obstacle}")
        return result


def _capture(
    work: Callable[..., Tensor], inputs: list[Tensor]
) -> tuple[torch.cuda.CUDAGraph, Tensor]:
    """Returns the graph, and the tensor in which each replay leaves its result."""
    graph, was_collecting = torch.cuda.CUDAGraph(), gc.isenabled()
    # Freeing an old graph or kernel within a capture would invalidate it.
    gc.collect()
    gc.disable()
    try:
        # A loader's threads go on allocating meanwhile, which the default mode forbids.
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            return graph, work(*inputs)
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        reason = str(error).strip().partition("\n")[0]
        raise StylebenchError(
            f"The step could not be captured as a CUDA graph ({reason}). Set training.compile to "
            "false, which gives the same results and reruns nothing."
        ) from error
    finally:
        if was_collecting:
            gc.enable()


def _host_generators() -> bytes:
    """Returns the state of the global generators that draw on the CPU."""
    return pickle.dumps([random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()])


def _rehearse(work: Callable[..., Tensor], tensors: tuple[Tensor, ...]) -> tuple[Tensor, str]:
    """Returns the result, and why it must not be captured, or "". CUDA can't undo a capture."""
    generators = _host_generators()
    torch.cuda.reset_peak_memory_stats()
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            result = work(*tensors)
        finally:
            torch.cuda.set_sync_debug_mode("default")
    if any("called a synchronizing" in str(warning.message) for warning in warned):
        return result, "it waits for the GPU"
    if _host_generators() != generators:
        return result, "it draws random numbers on the host"
    held = torch.cuda.memory_allocated()
    within_reach = torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved()
    room = min(within_reach, gpu_bytes(result.device)) - held
    if room < ROOM_NEEDED * (torch.cuda.max_memory_allocated() - held):
        return result, "the GPU has too little memory for a graph"
    return result, ""
