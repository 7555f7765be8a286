"""Measures how much content a stylizer keeps, and how much style it gives."""

import math
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, mse_loss

from stylebench.core import fast_path
from stylebench.style.judge import Judge, channel_statistics
from stylebench.style.transfer import Transfer
from stylebench.style.verdict import Quality


class Pictures(NamedTuple):
    """Images in [0, 1], and what a stylizer makes of them."""

    originals: Tensor
    reconstructions: Tensor
    transfers: Tensor  # each in the style of the image before it

    @classmethod
    @torch.no_grad()
    def of(cls, stylizer: Transfer, images: Tensor) -> Self:
        before, shape = torch.arange(len(images), device=images.device) - 1, images.shape[2:]
        with fast_path.eagerly():
            content = stylizer.content_of(images)
            styles = None, content.moments.take(before)
            features = (stylizer.restyle(content, style) for style in styles)
            return cls(images, *(stylizer.decode(each, shape) for each in features))


def measure(judge: Judge, pictures: Pictures, is_shallow: bool = False) -> Quality:
    originals = pictures.originals
    reconstruction_db = psnr(pictures.reconstructions, originals)
    constant_db = psnr(originals.mean(0).expand_as(originals), originals)
    wanted, reconstructed, stylised = map(judge.content, pictures)
    return Quality(
        reconstruction_db=reconstruction_db,
        reconstructed_content=similarity(reconstructed, wanted),
        stylised_content=similarity(stylised, wanted),
        colour=style_fraction(*map(channel_statistics, pictures)),
        texture=style_fraction(*map(judge.texture, pictures)),
        shallow_gain_db=reconstruction_db - constant_db if is_shallow else 0,
    )


def similarity(features: Tensor, wanted: Tensor) -> float:
    """Returns the rows' mean cosine, less each side's mean row: what all share earns nothing."""
    return float(cosine_similarity(features - features.mean(0), wanted - wanted.mean(0)).mean())


def style_fraction(originals: Tensor, reconstructions: Tensor, transfers: Tensor) -> float:
    """Returns the least-squares slope of the change that a style makes on the change that it asks.

    It is taken from the reconstructions, so a decoder's own blur or noise does not count as style.
    """
    asked, made = originals.roll(1, 0) - originals, transfers - reconstructions
    return float((made * asked).sum() / asked.square().sum().clamp(min=1e-10))


def psnr(images: Tensor, originals: Tensor) -> float:
    return -10 * math.log10(max(float(mse_loss(images, originals)), 1e-10))
