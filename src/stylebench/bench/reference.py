"""The reference implementation: eager float32 in the default layout, whole images, no caching.

It borrows a stylizer's layers and none of its code, so the tests check our numbers against it too.
"""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from stylebench.style.stylizer import Stylizer


def _moments(features: Tensor) -> tuple[Tensor, Tensor]:
    flat = features.flatten(2)
    return flat.mean(2)[..., None, None], (flat.var(2) + 1e-5).sqrt()[..., None, None]


def _adain(content: Tensor, style: Tensor) -> Tensor:
    (mean, std), (new_mean, new_std) = _moments(content), _moments(style)
    return (content - mean) / std * new_std + new_mean


def plain(network: nn.Module) -> nn.Module:
    twin = copy.deepcopy(network).eval()
    twin.to(memory_format=torch.contiguous_format)
    return twin


class Reference:
    def __init__(self, stylizer: Stylizer) -> None:
        stages = list(stylizer.encoder.stages)[: int(stylizer.depth[4])]
        self.encoder = plain(nn.Sequential(stylizer.encoder.standardise, *stages))
        self.decoder, self.size = plain(stylizer.decoder), stylizer.size

    @torch.no_grad()
    def stylecutmix(
        self, images: Tensor, partners: Tensor, box: Sequence[int], r_s: float, gamma: float
    ) -> Tensor:
        """Returns the mix of square `images`: enlarged, stylised, mixed by Eq. 11, and reduced."""
        side = images.shape[2]
        x2 = interpolate(images.contiguous(), self.size or side, mode="bilinear")
        x1, f2 = x2[partners], self.encoder(x2)
        g12 = gamma * x1 + (1 - gamma) * self.decoder(_adain(f2[partners], f2)).clamp(0, 1)
        g21 = gamma * x2 + (1 - gamma) * self.decoder(_adain(f2, f2[partners])).clamp(0, 1)
        top, bottom, left, right = (edge * x2.shape[2] // side for edge in box)
        r_c = torch.zeros_like(x2[:1, :1])
        r_c[..., top:bottom, left:right] = 1
        t = r_c * r_s
        mixed = t * x1 + (1 - r_c - r_s + t) * x2 + (r_c - t) * g12 + (r_s - t) * g21
        reduced: Tensor = interpolate(mixed, side, mode="bilinear")
        return reduced

    @torch.no_grad()
    def fusion_logits(self, model: nn.Module, image: Tensor, styles: Tensor) -> Tensor:
        """Returns (1 + rounds, classes) logits: of `image`, then of a copy in each of `styles`."""
        image = image[None].contiguous()
        logits = [model(image)]
        for style in styles:
            features = _adain(self.encoder(image), self.encoder(style[None].contiguous()))
            logits.append(model(self.decoder(features).clamp(0, 1)))
        return torch.cat(logits)
