"""PyramidNet with bottleneck blocks (Han, Kim and Kim, CVPR 2017)."""

from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pad

from stylebench.models.classifier import Classifier, he_initialised, pooled
from stylebench.spec.training import ModelSettings

EXPANSION = 4
# The width grows evenly by this many times the first: alpha = 240 from 16 channels.
WIDENING = 15


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.stride, self.added = stride, EXPANSION * width - inputs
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
        return residual + pad(shortcut, (0, 0, 0, 0, 0, self.added))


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
    return he_initialised(pooled(stages, channels, classes))
