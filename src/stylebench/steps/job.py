"""The arguments and results of a step's `run` and `score`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from stylebench.core.checkpoints import Checkpoints
from stylebench.models.classifier import Classifier, load_classifier
from stylebench.store.layout import BEST_EPOCH


@dataclass(frozen=True)
class Job:
    settings: dict[str, Any]
    inputs: dict[str, Path]
    output: Path
    device: torch.device
    source_paths: dict[str, Path]  # of the user's files
    checkpoints: Checkpoints


# What a step measured, kept in its record.
Stats = dict[str, Any]


def classifier_of(job: Job, epoch: str = "last") -> Classifier:
    """The run's network after its `last` epoch, or after its `best` test epoch."""
    path = job.inputs["train"]
    model = load_classifier(path if epoch == "last" else path.with_name(BEST_EPOCH), job.device)
    model.take_fast_path()
    return model


@dataclass(frozen=True)
class Tested:
    """What an evaluation's `score` is handed, for one test split and one epoch's weights."""

    results: Tensor  # what its `run` stored as `<epoch>/<split>`
    clean: Tensor  # (N, classes) logits of the plain images
    labels: Tensor
    metrics: dict[str, dict[str, float]]  # as declared
    epoch: str
    sweep: list[dict[str, float]]  # for fusion to add its accuracy at each beta to


# For each metric in turn, one number, or a value for each image whose mean is the metric.
Scores = Iterator[Tensor | float]


def marks(is_right: Tensor) -> Tensor:
    """Returns 100 for each image that is classified correctly, and 0 for the others."""
    return 100 * is_right.to(torch.int8)
