"""The interface of the exact and distilled stylizers, for the style methods and for fusion."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from stylebench.core.frozen import Frozen
from stylebench.core.pixels import to_uint8
from stylebench.core.window import Window
from stylebench.data.images import Images
from stylebench.style.adain import Content, Moments

# Its name in the notes on the fast path.
PART = "the stylizer"


class Transfer(Frozen, ABC):
    """A stylizer. It takes and returns images in [0, 1]."""

    @abstractmethod
    def style_of(self, images: Tensor) -> Moments: ...

    @abstractmethod
    def content_of(self, images: Tensor, rows: Tensor | None = None) -> Content:
        """Returns the encoded `images`. `rows` are their indices in the training set, if known."""

    @abstractmethod
    def restyle(self, content: Content, style: Moments | None) -> Tensor:
        """Returns the content's features in `style`, or in its own style if that is None."""

    @abstractmethod
    def decode(
        self, features: Tensor, shape: Sequence[int], windows: Sequence[Window] | None = None
    ) -> Tensor:
        """Returns images of `shape`. If `windows` are given, pixels outside them are undefined."""

    def kept_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Returns the smallest shape that keeps all detail of its outputs for images of `shape`."""
        return shape

    def keeping(self, images: Images) -> "Transfer":
        """Returns a stylizer for these training images alone, which may cache their content."""
        return self

    def forward(self, images: Tensor, styles: Moments, rows: Tensor | None = None) -> Tensor:
        """Returns g(AdaIN(f(image), style)) for each image and the style at the same index."""
        return self.decode(self.restyle(self.content_of(images, rows), styles), images.shape[2:])

    def blend(self, content: Content, partners: Tensor, weights: Sequence[float]) -> Tensor:
        """Returns the sum of f11, f22, f12 and f21 with these `weights`, as in StyleMix Eq. 4."""
        one, two = content.take(partners), content
        terms = zip(
            weights, (one, two, one, two), (None, None, two.moments, one.moments), strict=True
        )
        first, *rest = (weight * self.restyle(own, style) for weight, own, style in terms if weight)
        return sum(rest, first)

    def views(self, images: Tensor, rounds: Iterable[Moments]) -> Tensor:
        """Returns stylised uint8 views on the CPU, (rounds, N, 3, *kept_shape). Encodes once."""
        content, shape = self.content_of(images), self.kept_shape(images.shape[2:])
        decoded = (self.decode(self.restyle(content, styles), shape) for styles in rounds)
        return torch.stack([to_uint8(copy) for copy in decoded]).cpu()
