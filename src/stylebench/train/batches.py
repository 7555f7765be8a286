"""An epoch's batches. Each is a function of the seed and its place, so any can be the first."""

import math
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from stylebench.core.streams import stream
from stylebench.core.team import Team
from stylebench.data.dataset import Split
from stylebench.data.images import random_crops
from stylebench.spec.training import Phase, TrainingSettings
from stylebench.train.schedule import phase_of


class Share(NamedTuple):
    """One process's part of a batch."""

    images: Tensor  # uint8
    labels: Tensor
    rows: Tensor
    weight: int  # how many of its images count: 0 for a stand-in
    batch_size: int  # of the whole batch


def batch_size_of(epoch: int, settings: TrainingSettings) -> int:
    return (phase_of(epoch, settings) or settings).batch_size


def steps_in(epoch: int, size: int, settings: TrainingSettings) -> int:
    return math.ceil(size / batch_size_of(epoch, settings))


@dataclass(frozen=True)
class _Shares(Dataset[Share]):
    data: Split
    batches: tuple[Tensor, ...]
    phase: Phase | None
    seed: int
    epoch: int
    team: Team

    def __getitem__(self, index: int) -> Share:
        batch = self.batches[index]
        own = batch[self.team.share(len(batch))]
        # Every process must take every step, even where the last batch has too few images.
        rows = own if len(own) else batch[:1]
        if phase := self.phase:
            rng = stream(self.seed, f"crops/{self.epoch}/{self.team.rank}", index)
            images = random_crops(
                self.data.images, rows, phase.stored, phase.crop, phase.least_area, rng
            )
        else:
            images = self.data.images[rows]
        return Share(images, self.data.labels[rows], rows, len(own), len(batch))


def shares_of_epoch(
    data: Split, settings: TrainingSettings, seed: int, epoch: int, first: int, team: Team
) -> Iterator[Share]:
    """From batch number `first` on. Streamed images are decoded ahead, by worker processes."""
    streamed = not isinstance(data.images, Tensor)
    if streamed:
        data = data._replace(labels=data.labels.cpu())
    order = stream(seed, "order", epoch).permutation(len(data.labels))
    batches = torch.as_tensor(order, device=data.labels.device).split(
        batch_size_of(epoch, settings)
    )
    shares = _Shares(data, batches, phase_of(epoch, settings), seed, epoch, team)
    left = range(first, len(batches))
    if not streamed:
        return (shares[index] for index in left)
    loader = DataLoader(
        shares,
        batch_size=None,
        sampler=left,
        num_workers=torch.get_num_threads(),
        worker_init_fn=_leave_signals_to_the_trainer,
        pin_memory=torch.cuda.is_available(),
    )
    return iter(loader)


def _leave_signals_to_the_trainer(worker: int) -> None:
    """Slurm signals every process of a job, and the trainer needs its batch to save and stop."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
