"""SGD over a data set that stays on the device."""

import math
from collections.abc import Iterator, Mapping

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from stylebench.core.batch import Batch, Objective, Transform
from stylebench.core.hardware import autocast
from stylebench.core.pixels import to_float
from stylebench.core.streams import stream
from stylebench.data.dataset import Split
from stylebench.errors import StylebenchError
from stylebench.spec.training import TrainingSettings


def cross_entropy(model: nn.Module, batch: Batch, rng: Generator) -> Tensor:
    return functional.cross_entropy(model(batch.images).float(), batch.targets)


def learning_rate(progress: float, settings: TrainingSettings) -> float:
    """A linear warm-up, then half a cosine down to 0; `progress` runs from 0 to 1."""
    if progress < settings.warmup:
        return settings.learning_rate * progress / settings.warmup
    decayed = (progress - settings.warmup) / (1 - settings.warmup)
    return settings.learning_rate * (1 + math.cos(math.pi * decayed)) / 2


def train_epochs(
    model: nn.Module,
    data: Split,
    classes: int,
    transforms: Mapping[str, Transform],
    settings: TrainingSettings,
    seed: int,
    objective: Objective = cross_entropy,
) -> Iterator[float]:
    """Train `model` in place, and yield each epoch's mean loss as it ends."""
    device, size = data.images.device, len(data.labels)
    optimiser = torch.optim.SGD(
        model.parameters(),
        momentum=settings.momentum,
        nesterov=settings.momentum > 0,
        weight_decay=settings.weight_decay,
    )
    one_hot = torch.eye(classes, device=device)
    steps_per_epoch = math.ceil(size / settings.batch_size)
    for epoch in range(settings.epochs):
        model.train()
        order = torch.as_tensor(stream(seed, "order", epoch).permutation(size), device=device)
        total = torch.zeros((), device=device)
        for step, rows in enumerate(order.split(settings.batch_size), epoch * steps_per_epoch):
            batch = Batch(to_float(data.images[rows]), one_hot[data.labels[rows]])
            for name, transform in transforms.items():
                batch = transform(batch, stream(seed, name, step))
            with autocast(device, settings.precision):
                loss = objective(model, batch, stream(seed, "objective", step))
            # The middle of the step, so that neither the first nor the last has a rate of 0.
            progress = (step + 0.5) / (settings.epochs * steps_per_epoch)
            optimiser.param_groups[0]["lr"] = learning_rate(progress, settings)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.detach() * len(rows)
        # A sum stays non-finite, so one look an epoch finds any step's without stalling a GPU.
        if not total.isfinite():
            raise StylebenchError(
                f"The loss is not finite in epoch {epoch + 1}. Lower training.learning_rate."
            )
        yield float(total) / size
