"""What the style methods and fusion inference ask of a stylizer, be it exact or distilled."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from stylebench.core.frozen import Frozen
from stylebench.core.pixels import to_uint8
from stylebench.core.window import Window
from stylebench.style.adain import Content, Moments

# Its name in the notes on the fast path.
PART = "the stylizer"


class Transfer(Frozen, ABC):
    """Images are in [0, 1]."""

    @abstractmethod
    def style_of(self, images: Tensor) -> Moments: ...

    @abstractmethod
    def content_of(self, images: Tensor, rows: Tensor | None = None) -> Content:
        """`rows` says which training images these are, if that is known."""

    @abstractmethod
    def restyle(self, content: Content, style: Moments | None) -> Tensor:
        """Features, which may be blended before decoding. None keeps the content's style."""

    @abstractmethod
    def decode(
        self, features: Tensor, shape: Sequence[int], windows: Sequence[Window] | None = None
    ) -> Tensor:
        """Images of `shape`. Given `windows`, the pixels outside them may be anything."""

    def kept_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The least that holds all the detail of its results for images of `shape`."""
        return shape

    def forward(self, images: Tensor, styles: Moments, rows: Tensor | None = None) -> Tensor:
        """g(AdaIN(f(image), style)), each image with the style in its row."""
        return self.decode(self.restyle(self.content_of(images, rows), styles), images.shape[2:])

    def blend(self, content: Content, partners: Tensor, weights: Sequence[float]) -> Tensor:
        """StyleMix Eq. 4: `weights` of f11, f22, f12 and f21; fij has content i and style j."""
        one, two = content.take(partners), content
        terms = zip(
            weights, (one, two, one, two), (None, None, two.moments, one.moments), strict=True
        )
        first, *rest = (weight * self.restyle(own, style) for weight, own, style in terms if weight)
        return sum(rest, first)

    def copies(self, images: Tensor, rounds: Iterable[Moments]) -> Tensor:
        """(rounds, N, 3, *kept_shape) as uint8 on the host. The images are encoded once."""
        content, shape = self.content_of(images), self.kept_shape(images.shape[2:])
        decoded = (self.decode(self.restyle(content, styles), shape) for styles in rounds)
        return torch.stack([to_uint8(copy) for copy in decoded]).cpu()
