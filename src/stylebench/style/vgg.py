"""The encoder, VGG to relu4_1, and the decoder that mirrors it."""

import hashlib
from contextlib import nullcontext
from itertools import pairwise
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from stylebench.core import storage
from stylebench.core.hardware import without_autocast
from stylebench.spec.style import DEPTHS, Architecture, Depth
from stylebench.style.conv import Conv

# The channels along each stage. A stage ends at a tap (relu<n>_1), and pools before its last
# convolution. The two architectures differ only in the length of VGG's third block.
STAGES: dict[Architecture, list[list[int]]] = {
    "vgg16": [[3, 64], [64, 64, 128], [128, 128, 256], [256, 256, 256, 512]],
    "vgg19": [[3, 64], [64, 64, 128], [128, 128, 256], [256, 256, 256, 256, 512]],
}
# Within both limits, an all-bfloat16 encoder is faster and still about 50 dB from float32.
SHALLOW, SMALL_SIDE = ("relu1_1", "relu2_1"), 32


def taps_to(depth: Depth) -> int:
    return DEPTHS.index(depth) + 1


def _conv(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(Conv(inputs, outputs), nn.ReLU(inplace=True))


class Encoder(nn.Module):
    """Maps RGB in [0, 1] to the features at relu1_1, relu2_1, ... as far as `depth`."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.standardise = nn.Conv2d(3, 3, 1)
        self.stages = nn.Sequential()
        for index, channels in enumerate(STAGES[architecture]):
            layers = [_conv(*pair) for pair in pairwise(channels)]
            if index:
                layers.insert(-1, nn.MaxPool2d(2, ceil_mode=True))
            self.stages.append(nn.Sequential(*layers))
        self.requires_grad_(False)

    def forward(self, images: Tensor, depth: Depth = "relu4_1") -> list[Tensor]:
        first, *rest = list(self.stages)[: taps_to(depth)]
        device = images.device.type
        if torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device) == torch.float16:
            # The 1 x 1 convolution as arithmetic, which stays in float32 and fuses with padding.
            weight, bias = self.standardise.parameters()
            features = [first((images[:, None] * weight).sum(2) + bias[:, None, None])]
        else:
            # The first filters take differences of neighbouring pixels, which bfloat16 loses in
            # smooth images; depth and AdaIN amplify that to 20 dB at relu4_1 and 224 px.
            is_harmless = depth in SHALLOW and min(images.shape[2:]) <= SMALL_SIDE
            with nullcontext() if is_harmless else without_autocast(images.device):
                features = [first(self.standardise(images))]
        for stage in rest:
            features.append(stage(features[-1]))
        return features

    def convolutions(self) -> list[nn.Conv2d]:
        """Returns VGG's convolutions in order, without the 1 x 1 one that standardises."""
        return [layer for layer in self.stages.modules() if isinstance(layer, nn.Conv2d)]

    def fingerprint(self) -> str:
        """Returns a hash of the weights. A decoder's file records that of its encoder."""
        digest = hashlib.sha256()
        for weight in self.parameters():
            digest.update(weight.cpu().numpy().tobytes())
        return digest.hexdigest()

    def save(self, path: Path) -> None:
        storage.save(path, "encoder", self.state_dict(), architecture=self.architecture)

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Self:
        weights, details = storage.load(path, "encoder")
        encoder = cls(details["architecture"])
        encoder.load_state_dict(weights)
        return encoder.to(device)


def build_decoder(architecture: Architecture, depth: Depth) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in reversed(STAGES[architecture][1 : taps_to(depth)]):
        first, *rest = (_conv(*pair) for pair in pairwise(reversed(channels)))
        layers += [first, nn.Upsample(scale_factor=2), *rest]
    return nn.Sequential(*layers, Conv(64, 3))
