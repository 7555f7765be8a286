"""The published AdaIN weights, `vgg_normalised.pth` and `decoder.pth`.

Each is the state dict of a flat `nn.Sequential`, so its convolutions are found by their order.
"""

import re
from pathlib import Path

from torch import nn

from stylebench.errors import StylebenchError
from stylebench.style.pretrained import read_weights


def load_published(network: nn.Module, path: Path, setting: str) -> None:
    """Loads the weights in `path` into `network`, ignoring the encoder's layers past relu4_1."""
    weights = read_weights(path)
    matches = (re.fullmatch(r"(\d+)\.weight", str(name)) for name in weights)
    layers = sorted(int(match[1]) for match in matches if match)
    convolutions = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d)]
    try:
        for conv, layer in zip(convolutions, layers[: len(convolutions)], strict=True):
            conv.load_state_dict({key: weights[f"{layer}.{key}"] for key in ("weight", "bias")})
    except (KeyError, RuntimeError, ValueError):
        raise StylebenchError(
            f"{setting}: the layers of {path} are not those of the published AdaIN file. "
            "`encoder` is vgg_normalised.pth and `decoder` is decoder.pth."
        ) from None
