"""The benchmark's clock."""

import statistics
import time
from collections.abc import Callable, Mapping

import torch

Work = Callable[[], object]


def median_seconds(works: Mapping[str, Work], repeats: int) -> dict[str, float]:
    """The works take turns, so that a change in the machine's load meets them all."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(1 + repeats):  # the first is a warm-up
        for name, work in works.items():
            began = time.perf_counter()
            work()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            times[name].append(time.perf_counter() - began)
    return {name: statistics.median(own[1:]) for name, own in times.items()}
