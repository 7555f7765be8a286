"""The arguments and results of a step's `run`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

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
