"""Packed JPEGs, decoded a batch at a time on the GPU, and cropped there."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from threading import Lock
from typing import Self, TypeVar

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.core import fast_path
from stylebench.core.streams import stream
from stylebench.data.crops import Crops
from stylebench.data.packed import PackedImages
from stylebench.spec.training import Phase

T = TypeVar("T")

# The crops per second that keep an H100 busy with ResNet-50.
RATE_NEEDED = 5500
TRIALS, TRIAL_PHASE = 3, Phase(until=1, crop=224, batch_size=112)
# Two decoders round, and enlarge the colour planes, a little differently.
MOST_GREY_LEVELS_APART = 4
PART = "the JPEGs"


class GpuJpegs:
    """Decodes and crops for a loader's threads, on a CUDA stream apart from the training's."""

    def __init__(self, images: PackedImages, device: torch.device) -> None:
        self.images, self.device, self.lock = images, device, Lock()
        # Streams of the usual priority are handed out in turn, so one might be a capture's.
        self.stream = torch.cuda.Stream(device, priority=-1)

    @classmethod
    def if_it_pays(cls, images: PackedImages, device: torch.device, workers: int) -> Self | None:
        """Returns a decoder, or None if a trial batch is wrong or too slow to replace `workers`."""
        decoder = cls(images, device)
        try:
            obstacle = decoder._obstacle(workers)
        except (AttributeError, RuntimeError) as error:
            obstacle = f"torchvision can't on the GPU ({str(error).partition(chr(10))[0]})"
        where = f"CPU, since {obstacle}" if obstacle else "GPU"
        fast_path.current().note(PART, f"decoded on the {where}")
        return None if obstacle else decoder

    def random_crops(self, rows: Tensor, phase: Phase, rng: Generator) -> Tensor:
        jpegs = list(map(self.images.packs[phase.stored].jpeg, rows.tolist()))
        crops = self._crops(jpegs, phase, rng)
        crops.record_stream(torch.cuda.default_stream(self.device))
        return crops

    def _crops(self, jpegs: Sequence[Tensor], phase: Phase, rng: Generator) -> Tensor:
        with self._own_stream():
            return Crops.of(self._decoded(jpegs), phase.least_area, rng).resized(phase.crop)

    @contextmanager
    def _own_stream(self) -> Iterator[None]:
        """Runs the block on the decoder's stream and waits, so no memory in use is overwritten."""
        with self.lock, torch.cuda.stream(self.stream):
            yield
            self.stream.record_event().synchronize()

    def _decoded(self, jpegs: Sequence[Tensor]) -> list[Tensor]:
        # Importing torchvision would double the start of every job.
        decode = import_module("torchvision.io").decode_jpeg
        images: list[Tensor] = decode(list(jpegs), mode="RGB", device=self.device)
        return images

    def _obstacle(self, workers: int) -> str:
        pack = self.images.packs[max(self.images.packs)]
        rows = [row % len(self.images) for row in range(TRIAL_PHASE.batch_size)]
        jpegs = list(map(pack.jpeg, rows))

        with self._own_stream():
            got = self._decoded(jpegs)
        expected, cpu_rate = _with_rate(lambda: list(map(pack.image, rows)))
        pairs = zip(got, expected, strict=True)
        if max((a.cpu().float() - b).abs().mean() for a, b in pairs) > MOST_GREY_LEVELS_APART:
            return "the GPU's pixels differ"
        trial = partial(self._crops, jpegs, TRIAL_PHASE, stream(0, "trial"))
        gpu_rate = max(_with_rate(trial)[1] for _ in range(TRIALS))
        if gpu_rate < min(RATE_NEEDED, workers * cpu_rate):
            return f"the GPU makes only {gpu_rate:,.0f} crops a second"
        return ""


def _with_rate(work: Callable[[], T]) -> tuple[T, float]:
    began = time.perf_counter()
    return work(), TRIAL_PHASE.batch_size / (time.perf_counter() - began)
