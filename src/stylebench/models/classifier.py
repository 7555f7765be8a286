"""What all classifiers share, and their file format."""

from collections.abc import Iterable
from pathlib import Path

import torch
from torch import Tensor, nn

from stylebench.core import storage
from stylebench.models.convnet import convnet_stages
from stylebench.spec.training import ModelSettings


class Classifier(nn.Module):
    """Standardises its own input, so that transforms and attacks all work on [0, 1] pixels."""

    mean: Tensor
    std: Tensor

    def __init__(self, stages: Iterable[nn.Module], features: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(3))
        self.register_buffer("std", torch.ones(3))
        self.stages = nn.Sequential(*stages)
        self.head = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(features, classes)
        )

    def forward(self, images: Tensor) -> Tensor:
        standardised = (images - self.mean[:, None, None]) / self.std[:, None, None]
        logits: Tensor = self.head(self.stages(standardised))
        return logits


def build_classifier(settings: ModelSettings, classes: int) -> Classifier:
    return Classifier(*convnet_stages(settings.width), classes)


def save_classifier(path: Path, model: Classifier, settings: ModelSettings, classes: int) -> None:
    details = {"model": settings.model_dump(), "classes": classes}
    storage.save(path, "classifier", model.state_dict(), **details)


def load_classifier(path: Path, device: torch.device) -> Classifier:
    """The trained network, in evaluation mode."""
    weights, details = storage.load(path, "classifier")
    model = build_classifier(ModelSettings(**details["model"]), details["classes"])
    model.load_state_dict(weights)
    return model.to(device).eval()
