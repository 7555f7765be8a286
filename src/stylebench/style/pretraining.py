"""Trains the decoder to invert AdaIN features."""

from collections.abc import Iterator, Sequence

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import mse_loss

from stylebench.core import storage
from stylebench.core.checkpoints import Checkpoints, optimiser_state, restore_optimiser
from stylebench.core.pixels import to_float
from stylebench.core.storage import Stored
from stylebench.core.streams import stream
from stylebench.data.images import Images, random_crops
from stylebench.errors import StylebenchError
from stylebench.spec.style import DecoderSettings
from stylebench.style.adain import Moments, adain
from stylebench.style.resolution import at_size
from stylebench.style.stylizer import Stylizer

REPORT_EVERY = 100
# AdaIN crops 256 px from 512. Streamed images are cropped from their larger copy.
LEAST_CROP_AREA, STORED_SIDE = 1 / 4, 352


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
    stylizer: Stylizer,
    images: Images,
    settings: DecoderSettings,
    checkpoints: Checkpoints,
    held_out: int = 0,
) -> Iterator[tuple[int, float]]:
    """Train on all but the first `held_out` images. Now and then, yield the step and its loss."""
    decoder = stylizer.decoder
    device = next(decoder.parameters()).device
    optimiser = torch.optim.Adam(decoder.parameters())
    first = 0
    if stored := checkpoints.restore():
        decoder.load_state_dict(storage.within("decoder", stored.tensors))
        restore_optimiser(optimiser, storage.within("optimiser", stored.tensors))
        first = stored.details["step"]
    losses: list[Tensor] = []

    def mean_loss() -> float:
        if not (mean := torch.stack(losses).mean()).isfinite():
            raise StylebenchError(
                f"The decoder's loss is not finite by step {step + 1}. "
                "Lower style.decoder.learning_rate."
            )
        return float(mean)

    def state() -> Stored:
        mean_loss()
        parts = {"decoder": decoder.state_dict(), "optimiser": optimiser_state(optimiser)}
        return Stored(storage.joined(parts), {})

    for step in range(first, settings.steps):
        rate = settings.learning_rate / (1 + settings.learning_rate_decay * step)
        optimiser.param_groups[0]["lr"] = rate
        batch = _draw_batch(images, held_out, settings, stream(0, "decoder", step))
        loss = decoder_loss(stylizer, to_float(batch, device), settings)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.detach())
        checkpoints.after_step(step + 1, state)
        if (step + 1) % REPORT_EVERY == 0 or step + 1 == settings.steps:
            yield step + 1, mean_loss()
            losses.clear()


def _draw_batch(images: Images, held_out: int, settings: DecoderSettings, rng: Generator) -> Tensor:
    rows = (
        torch.as_tensor(rng.integers(len(images) - held_out, size=settings.batch_size)) + held_out
    )
    if settings.crop is None:
        return images[rows]
    return random_crops(images, rows, STORED_SIDE, settings.crop, LEAST_CROP_AREA, rng)
