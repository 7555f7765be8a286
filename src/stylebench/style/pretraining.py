"""Trains the decoder to invert AdaIN features."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from stylebench.core.pixels import to_float
from stylebench.core.streams import stream
from stylebench.errors import StylebenchError
from stylebench.spec.style import DecoderSettings
from stylebench.style.adain import Moments, adain
from stylebench.style.resolution import at_size
from stylebench.style.stylizer import Stylizer

REPORT_EVERY = 100


def style_loss(taps: Sequence[Tensor], styles: Sequence[Moments]) -> Tensor:
    errors = [
        mse_loss(got, wanted)
        for tap, style in zip(taps, styles, strict=True)
        for got, wanted in zip(Moments.of(tap), style, strict=True)
    ]
    return torch.stack(errors).sum()


def decoder_loss(stylizer: Stylizer, images: Tensor, settings: DecoderSettings) -> Tensor:
    """The first `self_paired` share of the images keep their style; the rest take a neighbour's.

    Only a self-paired image has a known right answer, so only those enter the pixel loss. It is
    what keeps a briefly trained decoder from drawing the style and dropping the content.
    """
    paired = round(settings.self_paired * len(images))
    partners = torch.arange(len(images), device=images.device)
    partners[paired:] -= 1
    taps = stylizer.taps(images)
    styles = [Moments.of(tap).take(partners) for tap in taps]
    target = adain(taps[-1], styles[-1])
    decoded = stylizer.decode_unclamped(target, images.shape[2:])
    decoded_taps = stylizer.taps(decoded)
    loss = settings.content_weight * mse_loss(decoded_taps[-1].float(), target)
    loss += settings.style_weight * style_loss(decoded_taps, styles)
    if paired:
        originals = at_size(images[:paired], stylizer.size)
        loss += settings.pixel_weight * mse_loss(decoded[:paired], originals)
    return loss


def pretrain(
    stylizer: Stylizer, images: Tensor, settings: DecoderSettings
) -> Iterator[tuple[int, float]]:
    """Train on uint8 `images`; now and then, yield the step and the mean loss since the last."""
    optimiser = torch.optim.Adam(stylizer.decoder.parameters())
    losses = []
    for step in range(settings.steps):
        rate = settings.learning_rate / (1 + settings.learning_rate_decay * step)
        optimiser.param_groups[0]["lr"] = rate
        rows = stream(0, "decoder", step).integers(len(images), size=settings.batch_size)
        loss = decoder_loss(stylizer, to_float(images[torch.as_tensor(rows)]), settings)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.detach())
        if len(losses) == REPORT_EVERY or step + 1 == settings.steps:
            mean = torch.stack(losses).mean()
            if not mean.isfinite():
                raise StylebenchError(
                    f"The decoder's loss is not finite by step {step + 1}. "
                    "Lower style.decoder.learning_rate."
                )
            yield step + 1, float(mean)
            losses = []
