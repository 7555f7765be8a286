"""A run's batches. Each depends only on the seed, epoch and index, so a run can resume at any."""

import math
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from stylebench.core.distributed import Distributed
from stylebench.core.streams import stream
from stylebench.data.crops import Crops
from stylebench.data.dataset import Split
from stylebench.spec.training import TrainingSettings
from stylebench.train.schedule import phase_of


class Shard(NamedTuple):
    """One process's part of a batch."""

    images: Tensor  # uint8
    labels: Tensor
    rows: Tensor
    weight: int  # how many of its images count: 0 for a filler image in an empty shard
    batch_size: int  # of the whole batch
    is_remainder: bool = False  # an epoch's last batch, where that is smaller than the others


def batch_size_of(epoch: int, settings: TrainingSettings) -> int:
    return (phase_of(epoch, settings) or settings).batch_size


def images_in(epoch: int, size: int, settings: TrainingSettings) -> int:
    """Returns how many of `size` images the epoch trains on. An only batch is never dropped."""
    return (size - settings.drop_last * (size % batch_size_of(epoch, settings))) or size


def steps_in(epoch: int, size: int, settings: TrainingSettings) -> int:
    return math.ceil(images_in(epoch, size, settings) / batch_size_of(epoch, settings))


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, size: int, device: torch.device) -> Tensor:
    return torch.as_tensor(stream(seed, "order", epoch).permutation(size), device=device)


@lru_cache(maxsize=2)
def _balanced_order(seed: int, epoch: int, labels: Tensor) -> Tensor:
    """Returns as many rows as there are, drawn with replacement, with every class as likely."""
    chances = (1 / labels.bincount().cpu().double()[labels.cpu()]).numpy()
    rows = stream(seed, "order", epoch).choice(len(labels), len(labels), p=chances / chances.sum())
    return torch.as_tensor(rows, device=labels.device)


@dataclass(frozen=True)
class _Shards(Dataset[Shard]):
    data: Split
    settings: TrainingSettings
    seed: int
    group: Distributed

    def __getitem__(self, position: tuple[int, int]) -> Shard:
        (epoch, index), (images, labels) = position, self.data
        size = min(batch_size_of(epoch, self.settings), len(labels))
        if self.settings.balanced_sampling:
            order = _balanced_order(self.seed, epoch, labels)
        else:
            order = _order(self.seed, epoch, len(labels), labels.device)
        batch = order[index * size :][:size]
        own = batch[self.group.shard(len(batch))]
        # Every process must take every step, even where the last batch has too few images.
        rows = own if len(own) else batch[:1]
        if phase := phase_of(epoch, self.settings):
            rng = stream(self.seed, f"crops/{epoch}/{self.group.rank}", index)
            crops = Crops.draw(images, rows, phase.stored, phase.least_area, rng)
            shown = crops.resized(phase.crop)
        else:
            shown = images[rows]
        return Shard(shown, labels[rows], rows, len(own), len(batch), len(batch) < size)


def shards_from(
    step: int,
    data: Split,
    settings: TrainingSettings,
    seed: int,
    group: Distributed,
    device: torch.device,
) -> Iterator[Shard]:
    """Yields this process's shard of each batch from `step` on. Streamed images are prefetched."""
    size, streamed = len(data.labels), not isinstance(data.images, Tensor)
    if streamed or settings.phases:  # then the image indices are needed on the CPU
        data = data._replace(labels=data.labels.cpu())
    every = ((e, n) for e in range(settings.epochs) for n in range(steps_in(e, size, settings)))
    positions = (position for number, position in enumerate(every) if number >= step)
    shards, on_gpu = _Shards(data, settings, seed, group), device.type == "cuda"
    if not streamed:
        return map(shards.__getitem__, positions)
    loader = DataLoader(
        shards,
        batch_size=None,
        sampler=positions,
        num_workers=torch.get_num_threads(),
        worker_init_fn=_leave_signals_to_the_trainer,
        pin_memory=on_gpu,
        # NCCL may deadlock in a process that forks.
        multiprocessing_context="spawn" if on_gpu else None,
    )
    return iter(loader)


def _leave_signals_to_the_trainer(worker: int) -> None:
    """Ignores the signals that Slurm sends to every process, so the trainer can save and stop."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
