"""Trains a classifier, in one process or distributed, from its start or from a checkpoint."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Any, NamedTuple

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import one_hot
from torch.nn.parallel import DistributedDataParallel

from stylebench.core import fast_path, storage
from stylebench.core.batch import (
    Batch,
    Objective,
    Progress,
    Replayable,
    Scored,
    Transform,
    cross_entropy,
)
from stylebench.core.captured import PART, Captured
from stylebench.core.checkpoints import Checkpoints
from stylebench.core.checks import Deferred
from stylebench.core.hardware import autocast, sent
from stylebench.core.host_code import why_untrusted
from stylebench.core.optimiser_step import OptimiserStep
from stylebench.core.pixels import to_float
from stylebench.core.storage import Stored
from stylebench.core.streams import seed_dropout, stream
from stylebench.data.dataset import Split
from stylebench.errors import DIVERGED, StylebenchError
from stylebench.spec.training import TrainingSettings
from stylebench.train.averaging import WeightAverage
from stylebench.train.batches import Shard, images_in, shards_from, steps_in
from stylebench.train.lone_image import with_running_statistics
from stylebench.train.schedule import learning_rate, phase_of

log = logging.getLogger(__name__)


class Point(NamedTuple):
    """One point of a learning curve."""

    epoch: int
    split: str
    metric: str
    value: float


class Plain(Replayable):
    def score(self, model: nn.Module, batch: Batch, drawn: Sequence[Tensor]) -> Scored:
        return cross_entropy(model(batch.images), batch.targets)


plain = Plain()


class Task(nn.Module):
    """Everything that is trained: the classifier, and any parameters of the objective."""

    def __init__(self, model: nn.Module, objective: Objective = plain) -> None:
        super().__init__()
        self.model, self.objective = model, objective

    def forward(self, batch: Batch, rng: Generator) -> Scored:
        return self.objective(self.model, batch, rng)


def build_optimiser(task: nn.Module, settings: TrainingSettings) -> torch.optim.Optimizer:
    norms = (layer for layer in task.modules() if isinstance(layer, nn.BatchNorm2d))
    spared = set() if settings.decay_batch_norm else {w for n in norms for w in n.parameters()}
    groups: list[dict[str, Any]] = [
        {"params": [w for w in task.parameters() if w not in spared]},
        {"params": [w for w in task.parameters() if w in spared], "weight_decay": 0},
    ]
    decay, momentum = settings.weight_decay, settings.momentum
    if settings.optimiser != "sgd":
        adam = torch.optim.AdamW if settings.optimiser == "adamw" else torch.optim.Adam
        return adam(groups, betas=(momentum, 0.999), weight_decay=decay, fused=True)
    nesterov = settings.nesterov and momentum > 0
    return torch.optim.SGD(
        groups, momentum=momentum, nesterov=nesterov, weight_decay=decay, fused=True
    )


class Training:
    """After `run`, `task` has the last epoch's weights and `best` those of the best test epoch.

    With weight averaging, both are the average, and so is the network that is tested.
    """

    shape: torch.Size | None  # of the phase's full batches, which take the fast path

    def __init__(
        self,
        task: Task,
        transforms: Mapping[str, Transform],
        settings: TrainingSettings,
        classes: int,
        seed: int,
        checkpoints: Checkpoints,
        progress: Progress | None = None,
    ) -> None:
        self.task, self.transforms, self.settings = task, transforms, settings
        self.classes, self.seed, self.progress = classes, seed, progress or Progress()
        self.checkpoints, self.group = checkpoints, checkpoints.group
        self.device = next(task.parameters()).device
        self.update = OptimiserStep(build_optimiser(task, settings), settings.precision)
        decay = settings.weight_averaging
        self.average = WeightAverage(task.model, decay) if decay else None
        self.checks, self.obstacle = Deferred(), self._why_not_captured()
        self._begin_phase()
        self.step = 0
        self.sums = torch.zeros(2, device=self.device)  # this epoch's loss and hits so far
        self.curves: list[Point] = []
        self.best: dict[str, Tensor] = {}
        if stored := checkpoints.restore():
            self._restore(stored)
        self.forward = DistributedDataParallel(task) if self.group.size > 1 else task

    def run(
        self,
        data: Split,
        test: Callable[[], dict[str, float]],
        after_epoch: Callable[[list[Point]], None] = lambda curves: None,
    ) -> None:
        """Trains on `data`. `test` returns each split's top-1, for the curves and best epoch."""
        settings, size = self.settings, len(data.labels)
        ended = self.curves[-1].epoch if self.curves else 0
        shards = shards_from(self.step, data, settings, self.seed, self.group, self.device)
        for epoch in range(ended, settings.epochs):
            start = sum(steps_in(earlier, size, settings) for earlier in range(epoch))
            steps, phase = steps_in(epoch, size, settings), phase_of(epoch, settings)
            if epoch and phase != phase_of(epoch - 1, settings):
                self._begin_phase()
            self.progress.done = epoch / settings.epochs
            self.task.train()
            for shard in islice(shards, start + steps - self.step):
                # The middle of the step, so that neither the first nor the last has a rate of 0.
                progress = (epoch * steps + self.step - start + 0.5) / (settings.epochs * steps)
                self.take_step(shard, learning_rate(progress, settings, phase))
                self.checkpoints.after_step(self.step, self._state)
            self._end_epoch(epoch + 1, images_in(epoch, size, settings), test)
            after_epoch(self.curves)
        if self.average:
            self.average.apply()

    def take_step(self, shard: Shard, rate: float) -> None:
        self.update.set_rate(rate)
        with fast_path.eagerly() if shard.is_remainder else nullcontext(), self.checks.collecting():
            batch = self._augmented(shard)
            seed_dropout(self.device, self._rng("dropout"))
            if not shard.is_remainder:
                self.shape = self.shape or batch.images.shape
            # A user's transform may change the shape from step to step.
            with (
                nullcontext() if batch.images.shape == self.shape else fast_path.eagerly(),
                with_running_statistics(self.task) if len(batch.images) == 1 else nullcontext(),
            ):
                self.sums += self._learn(batch, shard) * shard.weight
        self.step += 1
        if self.average:
            self.average.update(self.step)

    def _why_not_captured(self) -> str:
        if self.group.size > 1:
            return "it runs on several GPUs"
        if not isinstance(self.task.objective, Replayable):
            return "its objective decides on the host"
        return why_untrusted(self.task.model)

    def _begin_phase(self) -> None:
        """Discards the previous phase's CUDA graph, since the new batches have another shape."""
        self.captured = Captured()
        self.shape = None

    def _rng(self, name: str) -> Generator:
        own = f"{name}/{self.group.rank}" if self.group.rank else name
        return stream(self.seed, own, self.step)

    def _augmented(self, shard: Shard) -> Batch:
        targets = one_hot(sent(shard.labels, self.device), self.classes).float()
        batch = Batch(to_float(shard.images, self.device), targets, sent(shard.rows, self.device))
        for name, transform in self.transforms.items():
            batch = transform(batch, self._rng(name))
        # Objectives mix targets linearly, so smoothing them here smooths every objective's.
        if share := self.settings.label_smoothing:
            batch = batch._replace(targets=(1 - share) * batch.targets + share / self.classes)
        return batch

    def _learn(self, batch: Batch, shard: Shard) -> Tensor:
        """Takes one optimiser step. Returns the batch's loss and its accuracy, from 0 to 1."""
        objective, rng, path = self.task.objective, self._rng("objective"), fast_path.current()
        # DDP averages the processes' gradients; this weight makes that the whole batch's mean.
        weight = shard.weight * self.group.size / shard.batch_size
        if path.compiles or path.captures:  # another layout would be compiled anew
            batch = batch._replace(
                images=batch.images.contiguous(memory_format=torch.channels_last)
            )

        def descend(score: Callable[..., Scored], *arguments: Any) -> Tensor:
            with autocast(self.device, self.settings.precision):
                loss, logits, targets = score(*arguments)
            self.update.step(loss * weight)
            hits = targets.gather(1, logits.argmax(1, keepdim=True)).mean()
            return torch.stack([loss.detach(), hits])

        if path.captures and self.obstacle:
            path.note(PART, f"not captured, since {self.obstacle}")
        if not path.captures or self.obstacle:
            return descend(self.forward, batch, rng)
        assert isinstance(objective, Replayable)
        if not self.captured.calls:
            with autocast(self.device, self.settings.precision):
                objective.fit(self.task.model, batch)

        def replayed(images: Tensor, targets: Tensor, *drawn: Tensor) -> Tensor:
            return descend(objective.score, self.task.model, Batch(images, targets), drawn)

        return self.captured(replayed, batch.images, batch.targets, *objective.draw(batch, rng))

    def _global_sums(self) -> Tensor:
        self.checks.settle()
        # A sum stays non-finite, so an occasional check catches any step without stalling a GPU.
        sums = self.group.total(self.sums)
        if not sums.isfinite().all():
            epoch = self.curves[-1].epoch + 1 if self.curves else 1
            raise StylebenchError(f"{DIVERGED} in epoch {epoch}. Lower training.learning_rate.")
        return sums

    def _end_epoch(self, epoch: int, size: int, test: Callable[[], dict[str, float]]) -> None:
        loss, hits = (total / size for total in self._global_sums().tolist())
        self.sums.zero_()
        share = self.settings.label_smoothing
        hits = (hits - share / self.classes) / (1 - share)  # against the labels before smoothing
        with self.average.applied() if self.average else nullcontext():
            self.group.broadcast_buffers(self.task)
            scores, weights = test(), self.task.model.state_dict()
            if all(scores["test"] > point.value for point in self.curves if point.split == "test"):
                self.best = {name: weight.to("cpu", copy=True) for name, weight in weights.items()}
        self.curves += [
            Point(epoch, "train", "loss", loss),
            Point(epoch, "train", "top1", 100 * hits),
        ]
        self.curves += [Point(epoch, split, "top1", top1) for split, top1 in scores.items()]
        log.info("epoch %d/%d, loss %.3f", epoch, self.settings.epochs, loss)

    def _state(self) -> Stored:
        optimiser, loss_scale = self.update.state()
        parts = {
            "average": self.average.state() if self.average else {},
            "task": self.task.state_dict(),
            "optimiser": optimiser,
            "best": self.best,
            "epoch": {"sums": self._global_sums()},
        }
        return Stored(storage.joined(parts), {"curves": self.curves, "loss_scale": loss_scale})

    def _restore(self, stored: Stored) -> None:
        tensors, details = stored
        if self.average:
            self.average.restore(storage.within("average", tensors))
        self.task.load_state_dict(storage.within("task", tensors))
        self.update.restore(storage.within("optimiser", tensors), details.get("loss_scale"))
        self.best = {key: value.clone() for key, value in storage.within("best", tensors).items()}
        self.step, self.curves = details["step"], [Point(*point) for point in details["curves"]]
        if self.group.is_main:
            self.sums += tensors["epoch/sums"].to(self.device)
