"""Judges a decoder by content as well as style: a collapsed one has the best style loss of all."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import mse_loss, normalize

from stylebench.errors import StylebenchError
from stylebench.style.adain import Moments, adain
from stylebench.style.pretraining import style_loss
from stylebench.style.stylizer import Stylizer

MOST_JUDGED = 64
LEAST_GAIN_DB = 2.0
LEAST_CONTENT_KEPT = 0.5


class Quality(NamedTuple):
    reconstruction_db: float  # PSNR of g(f(x)) against x
    constant_db: float  # the best PSNR that one picture for every input can score
    content_kept: float  # the fraction of transfers that are nearest to their own content image
    style_loss_ratio: float  # the style loss after the transfer, divided by that before it


@torch.no_grad()
def measure(stylizer: Stylizer, images: Tensor) -> Quality:
    """Returns the decoder's quality on `images` in [0, 1], each in the previous image's style."""
    rows = torch.arange(len(images), device=images.device)
    taps = stylizer.taps(images)
    styles = [Moments.of(tap).take(rows - 1) for tap in taps]
    reconstructed = stylizer.decode(taps[-1].float(), images.shape[2:])
    transferred = stylizer.taps(stylizer.decode(adain(taps[-1], styles[-1]), images.shape[2:]))
    nearest = (_layout(transferred[-1]) @ _layout(taps[-1]).T).argmax(1)
    return Quality(
        reconstruction_db=psnr(reconstructed, images),
        constant_db=psnr(images.mean(0).expand_as(images), images),
        content_kept=float((nearest == rows).float().mean()),
        style_loss_ratio=float(style_loss(transferred, styles) / style_loss(taps, styles)),
    )


def judged_count(images: int) -> int:
    """Returns how many of a data set's first images are held out to check the decoder."""
    return min(MOST_JUDGED, images // 2)


def refuse_collapsed(quality: Quality) -> None:
    needed_db = quality.constant_db + LEAST_GAIN_DB
    if quality.reconstruction_db >= needed_db and quality.content_kept >= LEAST_CONTENT_KEPT:
        return
    raise StylebenchError(
        f"The decoder has collapsed: it reconstructs unseen images at "
        f"{quality.reconstruction_db:.1f} dB ({needed_db:.1f} needed), and "
        f"{quality.content_kept:.0%} of its transfers keep their content "
        f"({LEAST_CONTENT_KEPT:.0%} needed). Raise style.decoder.steps or style.size, or choose a "
        "shallower style.depth. With style.adain or style.weights, only style.size can help: check "
        "that the files are the right ones."
    )


def _layout(features: Tensor) -> Tensor:
    """Returns the instance-normalised features, which AdaIN preserves, as unit vectors."""
    mean, std = Moments.of(features)
    return normalize(((features - mean) / std).flatten(1))


def psnr(images: Tensor, originals: Tensor) -> float:
    return -10 * math.log10(max(float(mse_loss(images, originals)), 1e-10))
