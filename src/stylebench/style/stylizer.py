"""An encoder and its decoder: the one object that style methods and fusion inference use."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from stylebench.core import storage
from stylebench.core.hardware import autocast
from stylebench.errors import StylebenchError
from stylebench.spec.base import Precision
from stylebench.spec.style import Depth
from stylebench.style.adain import Moments, adain
from stylebench.style.resolution import at_size, resize, working_shape
from stylebench.style.vgg import Encoder, build_decoder


class Stylizer(nn.Module):
    """f and g of the papers. Images are in [0, 1] and leave at the size at which they came."""

    def __init__(
        self, encoder: Encoder, depth: Depth, size: int | None, precision: Precision
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoder = build_decoder(encoder.architecture, depth)
        self.depth: Depth = depth
        self.size = size
        self.precision: Precision = precision

    def taps(self, images: Tensor) -> list[Tensor]:
        """The features of every tap as far as the depth."""
        with autocast(images.device, self.precision):
            taps: list[Tensor] = self.encoder(at_size(images, self.size), self.depth)
        return taps

    def encode(self, images: Tensor) -> Tensor:
        return self.taps(images)[-1].float()

    def decode_unclamped(self, features: Tensor, shape: Sequence[int]) -> Tensor:
        """The decoder's output, at the stylising resolution, for images of `shape`."""
        with autocast(features.device, self.precision):
            images: Tensor = self.decoder(features)
        # Pooling rounds odd sides up, so the decoder may return a few pixels too many.
        height, width = working_shape(shape, self.size)
        return images[:, :, :height, :width].float()

    def decode(self, features: Tensor, shape: Sequence[int]) -> Tensor:
        return resize(self.decode_unclamped(features, shape), shape).clamp(0, 1)

    def style_of(self, images: Tensor) -> Moments:
        return Moments.of(self.encode(images))

    def forward(self, images: Tensor, styles: Moments) -> Tensor:
        """g(AdaIN(f(image), style)), each image with the style in its row."""
        return self.decode(adain(self.encode(images), styles), images.shape[2:])

    def save_decoder(self, path: Path) -> None:
        details = {"encoder": self.encoder.fingerprint(), "depth": self.depth}
        storage.save(path, "decoder", self.decoder.state_dict(), **details)

    @classmethod
    def from_pair(
        cls, encoder_path: Path, decoder_path: Path, size: int | None, precision: Precision
    ) -> Self:
        encoder = Encoder.load(encoder_path, torch.device("cpu"))
        weights, details = storage.load(decoder_path, "decoder")
        if details["encoder"] != encoder.fingerprint():
            raise StylebenchError(
                f"{decoder_path} was trained for another encoder than {encoder_path}. "
                "The step.json beside a decoder names its encoder."
            )
        stylizer = cls(encoder, details["depth"], size, precision)
        stylizer.decoder.load_state_dict(weights)
        return stylizer.requires_grad_(False)

    def save(self, path: Path) -> None:
        details = {"depth": self.depth, "size": self.size, "precision": self.precision}
        architecture = self.encoder.architecture
        storage.save(path, "stylizer", self.state_dict(), architecture=architecture, **details)

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Self:
        weights, details = storage.load(path, "stylizer")
        stylizer = cls(Encoder(details.pop("architecture")), **details)
        stylizer.load_state_dict(weights)
        return stylizer.to(device).requires_grad_(False)
