"""Adaptive instance normalisation (Huang and Belongie, ICCV 2017); StyleMix Eq. 3."""

from typing import NamedTuple, Self

from torch import Tensor

VARIANCE_FLOOR = 1e-5


class Moments(NamedTuple):
    """A style: each channel's spatial mean and standard deviation, both (N, C, 1, 1) in float32."""

    mean: Tensor
    std: Tensor

    @classmethod
    def of(cls, features: Tensor) -> Self:
        features = features.float()
        mean = features.mean((2, 3), keepdim=True)
        # The unbiased variance, in two passes: on the CPU `Tensor.var` is several times slower.
        positions = features.shape[2] * features.shape[3]
        variance = (features - mean).square().sum((2, 3), keepdim=True) / (positions - 1)
        return cls(mean, (variance + VARIANCE_FLOOR).sqrt())

    def take(self, rows: Tensor) -> "Moments":
        return Moments(self.mean[rows], self.std[rows])


class Content(NamedTuple):
    """Encoded images, and the style that they have."""

    features: Tensor
    moments: Moments

    def take(self, rows: Tensor) -> "Content":
        return Content(self.features[rows], self.moments.take(rows))


def adain(content: Tensor, style: Moments, own: Moments | None = None) -> Tensor:
    own = own or Moments.of(content)
    return style.mean.addcmul(content - own.mean, style.std / own.std)
