"""Wide residual networks (Zagoruyko and Komodakis, BMVC 2016), without dropout."""

from functools import partial

from torch import Tensor, nn

from stylebench.models.classifier import Classifier, initialised, pooled
from stylebench.spec.training import ModelSettings

STEM_CHANNELS = 16
# Of the last batch norm in Puzzle Mix's code, which so follows mostly the latest batch.
PUZZLEMIX_MOMENTUM = 0.9


class Block(nn.Module):
    """A residual block. Puzzle Mix's has biases, strides later, and projects its raw input."""

    def __init__(self, inputs: int, outputs: int, stride: int, is_variant: bool) -> None:
        super().__init__()
        self.is_variant, conv = is_variant, partial(nn.Conv2d, bias=is_variant)
        first, second = (1, stride) if is_variant else (stride, 1)
        self.activate = nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(inplace=True))
        self.residual = nn.Sequential(
            conv(inputs, outputs, 3, first, padding=1),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            conv(outputs, outputs, 3, second, padding=1),
        )
        keeps_shape = inputs == outputs and stride == 1
        self.project = None if keeps_shape else conv(inputs, outputs, 1, stride)

    def forward(self, features: Tensor) -> Tensor:
        activated = self.activate(features)
        shortcut = features
        if self.project is not None:
            shortcut = self.project(features if self.is_variant else activated)
        summed: Tensor = shortcut + self.residual(activated)
        return summed


def build(settings: ModelSettings, classes: int) -> Classifier:
    width, blocks = settings.size
    channels, is_variant = STEM_CHANNELS, settings.variant == "puzzlemix"
    stages = [nn.Sequential() for _ in range(3)]
    stages[0].append(nn.Conv2d(3, channels, 3, padding=1, bias=is_variant))
    for index, stage in enumerate(stages):
        for block in range(blocks):
            stride = 2 if index and not block else 1
            stage.append(Block(channels, width << index, stride, is_variant))
            channels = width << index
    norm = nn.BatchNorm2d(channels, momentum=PUZZLEMIX_MOMENTUM if is_variant else 0.1)
    stages[2].extend([norm, nn.ReLU(inplace=True)])
    return initialised(pooled(stages, channels, classes), settings)
