"""A five-convolution network that is small enough to train on a CPU."""

from torch import nn

from stylebench.models.classifier import Classifier, pooled
from stylebench.spec.training import ModelSettings


def build(settings: ModelSettings, classes: int) -> Classifier:
    width, _ = settings.size
    w1, w2, w3 = width, 2 * width, 4 * width
    stages: list[nn.Module] = [
        conv_layer(3, w1),
        nn.Sequential(nn.MaxPool2d(2), conv_layer(w1, w2), conv_layer(w2, w2)),
        nn.Sequential(nn.MaxPool2d(2), conv_layer(w2, w3), conv_layer(w3, w3)),
    ]
    return pooled(stages, w3, classes)


def conv_layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
