"""Seven convolutions for a CPU and images of about 96 px. The first two have a stride of 2."""

from torch import nn

from stylebench.models.classifier import Classifier, pooled
from stylebench.models.convnet import conv_layer
from stylebench.spec.training import ModelSettings


def build(settings: ModelSettings, classes: int) -> Classifier:
    width, _ = settings.size
    w2, w3, w4 = 2 * width, 4 * width, 8 * width
    stages = [
        nn.Sequential(conv_layer(3, width, 2), conv_layer(width, w2, 2), conv_layer(w2, w2)),
        nn.Sequential(nn.MaxPool2d(2), conv_layer(w2, w3), conv_layer(w3, w3)),
        nn.Sequential(nn.MaxPool2d(2), conv_layer(w3, w4), conv_layer(w4, w4)),
    ]
    return pooled(stages, w4, classes)
