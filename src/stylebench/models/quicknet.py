"""A small residual network for the CPU, whose time goes on convolutions and not on memory.

It starts at half the image's side, and pools before it normalises.
"""

from torch import Tensor, nn

from stylebench.models.classifier import Classifier, pooled
from stylebench.spec.training import ModelSettings


def _layer(conv: nn.Conv2d, *pool: nn.Module) -> nn.Module:
    return nn.Sequential(conv, *pool, nn.BatchNorm2d(conv.out_channels), nn.ReLU(inplace=True))


def _conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(*(_layer(_conv(width, width)) for _ in range(2)))

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.residual(features)
        return features + change


def build(settings: ModelSettings, classes: int) -> Classifier:
    width, blocks = settings.size
    stages = [_layer(nn.Conv2d(3, width, 4, stride=2, padding=1, bias=False))]
    for inputs in (width, 2 * width):
        widen = _layer(_conv(inputs, 2 * inputs), nn.MaxPool2d(2))
        stages.append(nn.Sequential(widen, *(Block(2 * inputs) for _ in range(blocks))))
    return pooled(stages, 4 * width, classes)
