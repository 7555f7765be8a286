"""What all classifiers share, and their file format."""

from collections.abc import Iterable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path

import torch
from torch import Tensor, nn

from stylebench.core import fast_path, storage
from stylebench.core.host_code import why_untrusted
from stylebench.spec.training import ModelSettings

PART = "the network"


class Classifier(nn.Module):
    """A network that standardises its input, so transforms and attacks see [0, 1] pixels."""

    mean: Tensor
    std: Tensor

    def __init__(self, stages: Iterable[nn.Module], head: nn.Module, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(3))
        self.register_buffer("std", torch.ones(3))
        self.stages = nn.Sequential(*stages)
        self.head = head
        self.channels = channels  # of the last feature map; 0 if it is not divided into stages

    def standardise(self, images: Tensor) -> Tensor:
        return (images - self.mean[:, None, None]) / self.std[:, None, None]

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.stages(self.standardise(images)))
        return logits

    def stem_and_stages(self) -> list[nn.Module]:
        """Returns the stages, after a timm network's first layer and the rest of its stem."""
        return list(self.stages)

    def take_fast_path(self) -> None:
        """Compiles the stages. Call it once, on the device, before an optimiser is built.

        Stages are compiled one by one, so objectives that reach between them get the same code.
        """
        if not (path := fast_path.current()).compiles:
            return
        if not path.is_forced and (why := why_untrusted(self)):
            path.note(PART, f"eager, since {why}")
            return
        for stage in {*self.stages, *self.stem_and_stages()}:
            stage.forward = partial(_compiled_stage, stage)


@fast_path.compiled(PART)
def _compiled_stage(stage: nn.Module, features: Tensor) -> Tensor:
    output: Tensor = type(stage).forward(stage, features)
    return output


def pooled(
    stages: Iterable[nn.Module], channels: int, classes: int, kind: type[Classifier] = Classifier
) -> Classifier:
    """Returns a classifier of `stages`, global average pooling and a linear layer."""
    head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes))
    return kind(stages, head, channels)


def initialised(model: Classifier, settings: ModelSettings) -> Classifier:
    """Returns `model` with He's fan-out initialisation, unless PyTorch's is asked for."""
    for layer in model.modules() if settings.init != "pytorch" else ():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    return model


def build_classifier(settings: ModelSettings, classes: int) -> Classifier:
    # Imported by name, so that a run depends on the code of its own network and no other.
    model: Classifier = import_module(settings.module).build(settings, classes)
    return model


def save_classifier(
    path: Path, weights: Mapping[str, Tensor], settings: ModelSettings, classes: int
) -> None:
    storage.save(path, "classifier", weights, model=settings.resolved, classes=classes)


def load_classifier(path: Path, device: torch.device) -> Classifier:
    """The trained network, in evaluation mode."""
    weights, details = storage.load(path, "classifier")
    model = build_classifier(ModelSettings(**details["model"]), details["classes"])
    model.load_state_dict(weights)
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return model.eval().requires_grad_(False)
