"""The benchmark's clock, and the settings under which each side runs."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

import torch

from stylebench.core import fast_path
from stylebench.core.captured import WARM_UP_CALLS
from stylebench.core.hardware import tune_cudnn

Work = Callable[[], object]


def seconds_of(
    works: Mapping[str, Work],
    repeats: int,
    average: Callable[[list[float]], float] = statistics.median,
) -> dict[str, float]:
    """For one call of each. They take turns, so that a change in the machine's load meets them all.

    A GPU's turn is ten calls with one wait at its end, since a training's host runs ahead too.
    Work whose cost depends on its draws needs the mean as its `average`.
    """
    on_gpu = torch.cuda.is_available()
    calls = max(10, WARM_UP_CALLS + 1) if on_gpu else 1
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(1 + repeats):  # the first is a warm-up
        for name, work in works.items():
            began = time.perf_counter()
            for _ in range(calls):
                work()
            if on_gpu:
                torch.cuda.synchronize()
            times[name].append((time.perf_counter() - began) / calls)
    return {name: average(own[1:]) for name, own in times.items()}


def as_in_a_long_run(device: torch.device, captures: bool = True) -> AbstractContextManager[object]:
    on_gpu = device.type == "cuda"
    tune_cudnn()
    path = fast_path.FastPath(on_gpu, on_gpu and captures, notes=fast_path.current().notes)
    return fast_path.using(path)


@contextmanager
def plainly() -> Iterator[None]:
    """The baseline keeps PyTorch's TF32 convolutions, and has cuDNN's autotuning as we do."""
    before, torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.allow_tf32, True
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = before
