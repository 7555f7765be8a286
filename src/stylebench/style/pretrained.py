"""Puts ImageNet weights into the encoder and normalises them."""

import re
from collections.abc import Iterable
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from stylebench.errors import StylebenchError, is_out_of_memory
from stylebench.sources.hub import downloaded_weights
from stylebench.spec.style import Architecture
from stylebench.style.vgg import Encoder

IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406])
IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225])
CONVOLUTIONS = {"vgg16": 13, "vgg19": 16}

# A channel counts as dead below this fraction of its layer's average activation.
DEAD_SHARE = 0.01


def hub_weights(architecture: Architecture) -> Path:
    return downloaded_weights(f"timm/{architecture}.tv_in1k", architecture, "style.encoder.weights")


def pretrained_encoder(architecture: Architecture, path: Path) -> Encoder:
    """Returns an encoder with the timm or torchvision weights in `path`, named `features.N`."""
    weights = read_weights(path)
    matches = (re.fullmatch(r"features\.(\d+)\.weight", str(name)) for name in weights)
    layers = sorted(int(match[1]) for match in matches if match)
    if len(layers) != CONVOLUTIONS[architecture]:
        raise StylebenchError(
            f"{path} has {len(layers)} `features` layers, and {architecture} has "
            f"{CONVOLUTIONS[architecture]}. Make style.encoder.weights and "
            "style.encoder.architecture agree."
        )
    encoder = Encoder(architecture)
    scale = torch.diag(1 / IMAGENET_STD)[:, :, None, None]
    encoder.standardise.load_state_dict({"weight": scale, "bias": -IMAGENET_MEAN / IMAGENET_STD})
    for conv, layer in zip(encoder.convolutions(), layers, strict=False):
        conv.load_state_dict(
            {key: weights[f"features.{layer}.{key}"] for key in ("weight", "bias")}
        )
    return encoder


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # unpickling a damaged file can raise almost anything
        if is_out_of_memory(error):
            raise
        raise StylebenchError(
            f"{path} is damaged, or holds more than weights. Put a whole .safetensors or .pth file "
            "there."
        ) from None


def normalise(encoder: Encoder, batches: Iterable[Tensor]) -> None:
    """Rescale each filter to a mean activation of 1 on `batches`; the next layer undoes it.

    ReLU and max-pooling commute with a positive scale, so only the features' scale changes.
    Decoders train badly on the raw features, whose scale grows from layer to layer.
    """
    means = _mean_activations(encoder, batches)
    # Scaled up to 1, a dead channel would swamp the rest on the few images that wake it.
    rescale(encoder, [mean.where(mean > DEAD_SHARE * mean.mean(), mean.mean()) for mean in means])


def rescale(encoder: Encoder, scales: list[Tensor]) -> None:
    """Divides each convolution's channels by their `scales`, and has the next layer undo that."""
    previous = torch.ones_like(scales[0][:3])
    for conv, scale in zip(encoder.convolutions(), scales, strict=True):
        conv.weight *= (previous / scale[:, None])[:, :, None, None]
        assert conv.bias is not None
        conv.bias /= scale
        previous = scale


def _mean_activations(encoder: Encoder, batches: Iterable[Tensor]) -> list[Tensor]:
    per_image: dict[nn.Module, list[Tensor]] = {conv: [] for conv in encoder.convolutions()}

    def record(conv: nn.Module, _: object, output: Tensor) -> None:
        per_image[conv].append(output.relu().mean((2, 3)))

    hooks = [conv.register_forward_hook(record) for conv in per_image]
    for images in batches:
        encoder(images)
    for hook in hooks:
        hook.remove()
    return [torch.cat(means).mean(0) for means in per_image.values()]
