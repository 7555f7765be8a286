"""PyramidNet with bottleneck blocks (Han, Kim and Kim, CVPR 2017)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, batch_norm, pad

from stylebench.core import fast_path
from stylebench.core.padding import pad_layer
from stylebench.models.classifier import Classifier, initialised, pooled
from stylebench.spec.training import ModelSettings

EXPANSION = 4
# The width grows evenly by this many times the first: alpha = 240 from 16 channels.
WIDENING = 15
# Tensor cores want widths in multiples of this; others cost a padding kernel at every convolution.
ALIGNMENT = 8


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.residual = nn.Sequential(
            nn.BatchNorm2d(inputs),
            nn.Conv2d(inputs, width, 1, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, width, 3, stride, padding=1, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, EXPANSION * width, 1, bias=False),
            nn.BatchNorm2d(EXPANSION * width),
        )

    def forward(self, features: Tensor) -> Tensor:
        shortcut = features if self.stride == 1 else avg_pool2d(features, 2, ceil_mode=True)
        residual: Tensor = self.residual(features)
        return residual + _widened(shortcut, residual.shape[1])


def _widened(features: Tensor, channels: int) -> Tensor:
    return pad(features, (0, 0, 0, 0, 0, channels - features.shape[1]))


class PyramidNet(Classifier):
    def take_fast_path(self) -> None:
        path = fast_path.current()
        if path.compiles or path.captures:
            self.stages = nn.Sequential(*map(AlignedStage, self.stages))
        super().take_fast_path()


class AlignedStage(nn.Sequential):
    """A stage whose widths are padded with channels that stay zero. Outside, it has its true ones.

    A padded weight starts at 0, and either its input or the gradient of its output is always 0.
    The exception is a shift that feeds a shortcut, which `MaskedNorm` holds at 0.
    """

    def __init__(self, stage: nn.Module) -> None:
        super().__init__(*stage.children())
        self.outputs = [x for x in self.modules() if isinstance(x, nn.BatchNorm2d)][-1].num_features
        for layers in [self, *(block.residual for block in self if isinstance(block, Block))]:
            for index, layer in enumerate(layers):
                if isinstance(layer, nn.BatchNorm2d) and (layers is self or layer is layers[-1]):
                    layers[index] = MaskedNorm(layer)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.BatchNorm2d):
                pad_layer(layer, ALIGNMENT)

    def forward(self, features: Tensor) -> Tensor:
        features = _widened(features, features.shape[1] + -features.shape[1] % ALIGNMENT)
        for layer in self:
            features = layer(features)
        return features[:, : self.outputs].contiguous(memory_format=torch.channels_last)


class MaskedNorm(nn.BatchNorm2d):
    """Batch norm with no shift in padded channels, which are real ones of the next block."""

    def __init__(self, plain: nn.BatchNorm2d) -> None:
        super().__init__(plain.num_features, device=plain.weight.device, dtype=plain.weight.dtype)
        self.load_state_dict(plain.state_dict())
        self.train(plain.training).requires_grad_(plain.weight.requires_grad)

    def forward(self, features: Tensor) -> Tensor:
        if self.training and self.num_batches_tracked is not None:
            self.num_batches_tracked.add_(1)
        is_true = torch.arange(len(self.bias), device=features.device) < self.num_features
        statistics, shift = (self.running_mean, self.running_var), self.bias * is_true
        return batch_norm(
            features, *statistics, self.weight, shift, self.training, self.momentum or 0, self.eps
        )


def build(settings: ModelSettings, classes: int) -> Classifier:
    channels, blocks = settings.size
    first = channels
    stages = [nn.Sequential() for _ in range(3)]
    stages[0].extend([nn.Conv2d(3, first, 3, padding=1, bias=False), nn.BatchNorm2d(first)])
    for k in range(3 * blocks):
        width = round(first + WIDENING * first * (k + 1) / (3 * blocks))
        stages[k // blocks].append(Block(channels, width, 2 if k in (blocks, 2 * blocks) else 1))
        channels = EXPANSION * width
    stages[2].extend([nn.BatchNorm2d(channels), nn.ReLU(inplace=True)])
    return initialised(pooled(stages, channels, classes, PyramidNet), settings)
