"""The stylizer that comes with the package, as a small file that lacks the public VGG weights.

The file has the decoder in float16, and the scales that normalise the encoder.
"""

from pathlib import Path

import torch

from stylebench.core import storage
from stylebench.errors import StylebenchError
from stylebench.style.pretrained import pretrained_encoder, rescale
from stylebench.style.stylizer import Stylizer

KIND = "compact stylizer"


def save_compact(path: Path, stylizer: Stylizer, vgg: Path) -> None:
    """`vgg` has the weights from which the stylizer's encoder was normalised."""
    raw, scales = pretrained_encoder(stylizer.encoder.architecture, vgg), {}
    pairs = zip(raw.convolutions(), stylizer.encoder.convolutions(), strict=True)
    for index, (before, after) in enumerate(pairs):
        scales[str(index)] = before.get_parameter("bias") / after.get_parameter("bias")
    decoder = {name: weight.half() for name, weight in stylizer.decoder.state_dict().items()}
    tensors = storage.joined({"scales": scales, "decoder": decoder})
    details = {"architecture": raw.architecture, "depth": stylizer.depth, "vgg": raw.fingerprint()}
    storage.save(path, KIND, tensors, **details)


def load_compact(path: Path, vgg: Path, device: torch.device) -> Stylizer:
    tensors, details = storage.load(path, KIND)
    encoder = pretrained_encoder(details["architecture"], vgg)
    if encoder.fingerprint() != details["vgg"]:
        raise StylebenchError(
            f"style.encoder.weights: the shipped decoder was trained for other weights than {vgg}. "
            f"Give the model.safetensors of timm/{details['architecture']}.tv_in1k."
        )
    rescale(encoder, [tensors[f"scales/{n}"] for n in range(len(encoder.convolutions()))])
    stylizer = Stylizer(encoder, details["depth"], None, "mixed")
    stylizer.decoder.load_state_dict(storage.within("decoder", tensors))
    return stylizer.to(device).requires_grad_(False)
