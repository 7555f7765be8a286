"""The exact stylizer: an encoder and its decoder."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from stylebench.core import storage
from stylebench.core.checks import require_finite
from stylebench.core.chunking import has_fixed_shapes, in_chunks
from stylebench.core.fast_path import compiled
from stylebench.core.hardware import autocast, images_at_a_time, reduced_dtype
from stylebench.core.window import Window
from stylebench.data.images import Images
from stylebench.errors import StylebenchError
from stylebench.spec.base import Precision
from stylebench.spec.style import Depth
from stylebench.style.adain import Content, Moments, adain
from stylebench.style.kept_content import KeptContent
from stylebench.style.resolution import at_size, read_for, read_stride, resize, working_shape
from stylebench.style.transfer import PART, Transfer
from stylebench.style.vgg import Encoder, build_decoder
from stylebench.style.windows import Stage, decode_window, stages_for

# In smaller images, the windows' margins and extra calls cost what they would save.
MIN_SIDE_FOR_WINDOWS = 64
OVERFLOW = (
    "The stylizer's pictures are not finite. On a GPU it runs in float16, which these weights may "
    "overflow: set style.precision to float32."
)


class Stylizer(Transfer):
    """The papers' encoder f and decoder g. Outputs are in [0, 1], at the size of the inputs."""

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
        """Returns the encoder's features at relu1_1, relu2_1 and so on, up to `depth`."""
        with self._autocast(images):
            taps: list[Tensor] = self.encoder(at_size(images, self.size), self.depth)
        return taps

    def _autocast(self, given: Tensor) -> torch.autocast:
        has_gradients = given.requires_grad or self.decoder[-1].get_parameter("bias").requires_grad
        return autocast(given.device, self.precision, stylising=not has_gradients)

    def _at_a_time(self, device: torch.device, shape: Sequence[int]) -> int:
        return images_at_a_time(device, working_shape(shape, self.size))

    @compiled(PART)
    def _encoded(self, images: Tensor) -> Tensor:
        return self.taps(images)[-1].float()

    def encode(self, images: Tensor) -> Tensor:
        return in_chunks(self._encoded, [images], self._at_a_time(images.device, images.shape[2:]))

    def content_of(self, images: Tensor, rows: Tensor | None = None) -> Content:
        features = self.encode(images)
        return Content(features, Moments(*in_chunks(_moments, [features]).unbind(1)))

    def keeping(self, images: Images) -> Transfer:
        if self.precision == "float32":
            return KeptContent(self, images, torch.float32)
        # Where the encoder runs in 16 bits, its own type loses nothing.
        own = reduced_dtype(next(self.parameters()).device, self.precision, stylising=True)
        return KeptContent(self, images, own or torch.float16)

    def restyle(self, content: Content, style: Moments | None) -> Tensor:
        if style is None:
            return content.features
        moments = torch.broadcast_tensors(*style, *content.moments)
        return in_chunks(_restyled, [content.features, *moments])

    def kept_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return min(tuple(shape), working_shape(shape, self.size))

    def decode_unclamped(self, features: Tensor, shape: Sequence[int]) -> Tensor:
        """Returns the decoder's output, at the stylising resolution, for images of `shape`."""
        with self._autocast(features):
            images: Tensor = self.decoder(features)
        # Pooling rounds odd sides up, so the decoder may return a few pixels too many.
        height, width = working_shape(shape, self.size)
        return images[:, :, :height, :width].float()

    def decode(
        self, features: Tensor, shape: Sequence[int], windows: Sequence[Window] | None = None
    ) -> Tensor:
        return self.draw(features, shape, windows).clamp(0, 1)

    def draw(
        self, features: Tensor, shape: Sequence[int], windows: Sequence[Window] | None = None
    ) -> Tensor:
        """Returns what `decode` does, before that is clamped."""
        # At fixed shapes the whole image is decoded: each box would add new shapes to compile.
        parts = self._parts(
            features.shape[2:], shape, None if has_fixed_shapes(features.device) else windows
        )
        stride = read_stride(shape, working_shape(shape, self.size))
        decoded = partial(self._decoded, tuple(shape), parts, stride)
        images = in_chunks(decoded, [features], self._at_a_time(features.device, shape))
        require_finite(images, OVERFLOW)
        return images

    @compiled(PART)
    def _decoded(
        self, shape: Sequence[int], parts: list[list[Stage]], stride: int, features: Tensor
    ) -> Tensor:
        working = working_shape(shape, self.size)
        if min(working) < MIN_SIDE_FOR_WINDOWS:
            return resize(self.decode_unclamped(features, shape), shape)
        canvas = features.new_zeros(len(features), *working, 3).permute(0, 3, 1, 2)
        with self._autocast(features):
            for stages in parts:
                part = canvas[stages[-1].writes.region]
                part[:, :, ::stride, ::stride] = decode_window(stages, features, stride)
        return resize(canvas, shape)

    def _parts(
        self, cells: Sequence[int], shape: Sequence[int], windows: Sequence[Window] | None
    ) -> list[list[Stage]]:
        """Returns the stages that decode each window, or the whole image if that is cheaper."""
        working = working_shape(shape, self.size)

        def stages(window: Window) -> list[Stage]:
            return stages_for(self.decoder, cells, read_for(window, shape, working))

        whole = [stages(Window(0, shape[0], 0, shape[1]))]
        if windows is None:
            return whole
        parts = [stages(window) for window in windows if window.area]
        return min(whole, parts, key=lambda option: sum(s.cost for part in option for s in part))

    def style_of(self, images: Tensor) -> Moments:
        chunks = images.split(self._at_a_time(images.device, images.shape[2:]))
        styles = (self.content_of(few).moments for few in chunks)
        return Moments(*map(torch.cat, zip(*styles, strict=True)))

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

    def details(self) -> dict[str, Any]:
        own = {"depth": self.depth, "size": self.size, "precision": self.precision}
        return {"architecture": self.encoder.architecture, **own}

    def save(self, path: Path) -> None:
        storage.save(path, "stylizer", self.state_dict(), **self.details())


@compiled(PART)
def _moments(features: Tensor) -> Tensor:
    return torch.stack(Moments.of(features), 1)


@compiled(PART)
def _restyled(features: Tensor, *moments: Tensor) -> Tensor:
    return adain(features, style=Moments(*moments[:2]), own=Moments(*moments[2:]))


def load_stylizer(path: Path, device: torch.device) -> Transfer:
    """Returns the stylizer that `path` holds, exact or distilled."""
    weights, details = storage.load(path, "stylizer")
    width = details.pop("width", None)
    stylizer: Transfer = Stylizer(Encoder(details.pop("architecture")), **details)
    if width:  # imported by name, so that runs with the exact one don't depend on its code
        stylizer = import_module("stylebench.style.student").Student(
            stylizer, weights["known"], width
        )
    # Assigned, since the layers were made in torch's default type, which a user may have changed.
    singles = {name: tensor.to(torch.float32, copy=True) for name, tensor in weights.items()}
    stylizer.load_state_dict(singles, assign=True)
    stylizer.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return stylizer.requires_grad_(False)
