"""ResNet-50 (He et al., CVPR 2016) from torchvision's blocks, with a stem for each image size."""

from torch import nn
from torchvision.models.resnet import Bottleneck

from stylebench.models.classifier import Classifier, initialised, pooled
from stylebench.spec.training import ModelSettings

BLOCKS = (3, 4, 6, 3)


def _stem(kind: str, width: int) -> list[nn.Module]:
    """Returns first layers that reduce the side by 4 (`imagenet`), 2 (`stl`) or 1 (`cifar`)."""
    kernel, stride = (3, 1) if kind == "cifar" else (7, 2)
    conv = nn.Conv2d(3, width, kernel, stride, padding=kernel // 2, bias=False)
    pool = [nn.MaxPool2d(3, 2, padding=1)] if kind == "imagenet" else []
    return [conv, nn.BatchNorm2d(width), nn.ReLU(inplace=True), *pool]


def _first_block(inputs: int, width: int, stride: int) -> nn.Module:
    outputs = Bottleneck.expansion * width
    project = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
    block: nn.Module = Bottleneck(
        inputs, width, stride, nn.Sequential(project, nn.BatchNorm2d(outputs))
    )
    return block


def build(settings: ModelSettings, classes: int) -> Classifier:
    first, _ = settings.size
    channels, stages = first, []
    for index, blocks in enumerate(BLOCKS):
        width = first << index
        layers = [] if index else _stem(settings.stem or "imagenet", first)
        layers.append(_first_block(channels, width, 2 if index else 1))
        channels = Bottleneck.expansion * width
        layers += [Bottleneck(channels, width) for _ in range((settings.blocks or blocks) - 1)]
        stages.append(nn.Sequential(*layers))
    model = initialised(pooled(stages, channels, classes), settings)
    for block in model.modules():
        if settings.zero_residuals and isinstance(block, Bottleneck):
            nn.init.zeros_(block.bn3.weight)
        if settings.head_std and isinstance(block, nn.Linear):
            nn.init.normal_(block.weight, std=settings.head_std)
    return model
