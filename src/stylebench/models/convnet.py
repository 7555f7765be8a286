"""A five-convolution network that is small enough to train on a CPU."""

from torch import nn


def convnet_stages(width: int) -> tuple[list[nn.Module], int]:
    """Three stages, and the number of channels that leave the last."""
    w1, w2, w3 = width, 2 * width, 4 * width
    stages: list[nn.Module] = [
        _conv(3, w1),
        nn.Sequential(nn.MaxPool2d(2), _conv(w1, w2), _conv(w2, w2)),
        nn.Sequential(nn.MaxPool2d(2), _conv(w2, w3), _conv(w3, w3)),
    ]
    return stages, w3


def _conv(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
