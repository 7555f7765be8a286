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
    """Returns each work's seconds per call. They take turns, so a change in load affects them all.

    On a GPU a turn is ten calls and one synchronisation, since the CPU runs ahead in training too.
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
    """Turns on TF32 convolutions for the reference implementation, as PyTorch does by default."""
    before, torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.allow_tf32, True
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = before
