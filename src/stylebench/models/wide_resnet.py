"""Wide residual networks (Zagoruyko and Komodakis, BMVC 2016), without dropout."""

from torch import Tensor, nn

from stylebench.models.classifier import Classifier, initialised, pooled
from stylebench.spec.training import ModelSettings

STEM_CHANNELS = 16


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activate = nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(inplace=True))
        self.residual = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
        )
        keeps_shape = inputs == outputs and stride == 1
        self.project = None if keeps_shape else nn.Conv2d(inputs, outputs, 1, stride, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        activated = self.activate(features)
        shortcut = features if self.project is None else self.project(activated)
        summed: Tensor = shortcut + self.residual(activated)
        return summed


def build(settings: ModelSettings, classes: int) -> Classifier:
    width, blocks = settings.size
    channels = STEM_CHANNELS
    stages = [nn.Sequential() for _ in range(3)]
    stages[0].append(nn.Conv2d(3, channels, 3, padding=1, bias=False))
    for index, stage in enumerate(stages):
        for block in range(blocks):
            stage.append(Block(channels, width << index, 2 if index and not block else 1))
            channels = width << index
    stages[2].extend([nn.BatchNorm2d(channels), nn.ReLU(inplace=True)])
    return initialised(pooled(stages, channels, classes), settings)
