"""An ImageNet ResNet-18 that describes pictures. No decoder is trained against it."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate
from torchvision.models import resnet18

from stylebench.errors import StylebenchError
from stylebench.style.adain import Moments
from stylebench.style.pretrained import read_weights
from stylebench.style.resolution import working_shape

# It sees pictures with a short side in this range.
MIN_SIDE, MAX_SIDE = 96, 224
# Below this standard deviation a picture is blank, and its noise is not amplified.
MIN_CONTRAST = 0.02
CHUNK = 16


class Judge:
    """Takes RGB images in [0, 1], and gives one vector for each."""

    def __init__(self, path: Path, device: torch.device) -> None:
        with torch.device("meta"):  # so that no random number is drawn
            net = resnet18()
        try:
            net.load_state_dict(read_weights(path), assign=True)
        except RuntimeError:
            raise StylebenchError(
                f"{path} is not an ImageNet ResNet-18. "
                "Set style.judge to the model.safetensors of timm/resnet18.a1_in1k."
            ) from None
        net.to(device, torch.float32).eval().requires_grad_(False)
        self.early = nn.Sequential(net.conv1, net.bn1, net.relu, net.maxpool, net.layer1)
        self.whole = nn.Sequential(self.early, net.layer2, net.layer3, net.layer4)

    def content(self, images: Tensor) -> Tensor:
        """Returns the last feature map, of the images in grey and at half their resolution.

        That hides colour and pixel noise, neither of which keeps a person from seeing an object.
        """
        half = min(*images.shape[2:], MAX_SIDE) // 2
        blurred = _resized(images.mean(1, keepdim=True), half)
        return _features(self.whole, _resized(blurred, _shown_side(images))).flatten(1)

    def texture(self, images: Tensor) -> Tensor:
        """Returns the first stage's channel statistics, of the histogram-equalised grey images.

        Equalising hides every change of brightness and contrast, and so nearly all recolouring.
        """
        grey = _resized(images.mean(1, keepdim=True), _shown_side(images))
        return channel_statistics(_features(self.early, _equalised(grey)))


def channel_statistics(features: Tensor) -> Tensor:
    """Returns each channel's mean and standard deviation, (N, 2C)."""
    return torch.cat(Moments.of(features), 1).flatten(1)


def _shown_side(images: Tensor) -> int:
    return max(MIN_SIDE, min(*images.shape[2:], MAX_SIDE))


def _resized(images: Tensor, side: int) -> Tensor:
    shape = working_shape(images.shape[2:], side)
    resized: Tensor = interpolate(images, shape, mode="bilinear", antialias=True)
    return resized


def _equalised(grey: Tensor) -> Tensor:
    """Returns each pixel's rank in its image, in [0, 1]. Equal grey levels share one."""
    levels = (255 * grey).round().flatten(1).contiguous()
    ordered = levels.sort().values
    ranks = torch.searchsorted(ordered, levels) + torch.searchsorted(ordered, levels, right=True)
    return (ranks / (2 * levels.shape[1])).view(grey.shape)


def _features(layers: nn.Module, grey: Tensor) -> Tensor:
    mean, std = Moments.of(grey)
    standardised = ((grey - mean) / std.clamp(min=MIN_CONTRAST)).expand(-1, 3, -1, -1)
    return torch.cat([layers(chunk) for chunk in standardised.split(CHUNK)])
