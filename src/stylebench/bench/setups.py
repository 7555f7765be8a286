"""Stylizers and trainings to time. Weights and images are random, which changes no time."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from stylebench.augment.pipeline import Pipeline
from stylebench.bench.timing import Work
from stylebench.core.batch import Resources
from stylebench.core.checkpoints import Checkpoints
from stylebench.core.crop_flip import CropFlip
from stylebench.models.classifier import Classifier
from stylebench.spec.base import Precision
from stylebench.spec.methods import Method
from stylebench.spec.training import TrainingSettings
from stylebench.style.stylizer import Stylizer
from stylebench.style.vgg import Encoder
from stylebench.train.batches import Shard
from stylebench.train.loop import Task, Training, plain

RATE = 1e-3
LONG_RUN_EPOCHS = 150


def random_stylizer(size: int | None, precision: Precision) -> Stylizer:
    """The papers': VGG-19 to relu4_1."""
    stylizer = Stylizer(Encoder("vgg19"), "relu4_1", size, precision)
    for layer in stylizer.modules():
        if isinstance(layer, nn.Conv2d):  # the default would fade into slow subnormal numbers
            nn.init.kaiming_normal_(layer.weight)
    return stylizer.requires_grad_(False)


def random_shard(count: int, side: int, classes: int, device: torch.device) -> Shard:
    images = torch.randint(256, (count, 3, side, side), dtype=torch.uint8, device=device)
    labels = torch.randint(classes, [count], device=device)
    return Shard(images, labels, torch.arange(count, device=device), count, count)


def training_step(
    model: Classifier,
    method: Mapping[str, dict[str, Any]],
    shard: Shard,
    resources: Resources,
    crop_flip: CropFlip,
    **settings: Any,
) -> Work:
    """Each call is the next step of a real training, with draws of its own."""
    parts = Method.model_validate(method).resolved
    pipeline = Pipeline.build(parts, resources, crop_flip, shard.images, LONG_RUN_EPOCHS)
    task = Task(model, pipeline.objective or plain)
    task.to(resources.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    model.take_fast_path()
    training = Training(
        task,
        pipeline.transforms,
        TrainingSettings(epochs=1, batch_size=shard.batch_size, **settings),
        resources.classes,
        0,
        Checkpoints(Path(resources.files["stylizer"]).parent),
    )
    return partial(training.take_step, shard, RATE)
