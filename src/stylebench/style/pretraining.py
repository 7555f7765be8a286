"""Trains the decoder to invert AdaIN features."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from stylebench.core import fast_path, storage
from stylebench.core.captured import Captured
from stylebench.core.checkpoints import Checkpoints
from stylebench.core.hardware import sent
from stylebench.core.optimiser_step import OptimiserStep
from stylebench.core.pixels import to_float
from stylebench.core.prefetch import ahead
from stylebench.core.storage import Stored
from stylebench.core.streams import stream
from stylebench.data.crops import Crops
from stylebench.data.images import Images
from stylebench.errors import StylebenchError
from stylebench.spec.style import DecoderSettings
from stylebench.style.adain import Moments, adain
from stylebench.style.resolution import at_size
from stylebench.style.stylizer import Stylizer

REPORT_EVERY = 100
MAX_HELD_OUT = 64
# AdaIN crops 256 px from 512. Streamed images are cropped from their larger copy.
MIN_CROP_AREA, STORED_SIDE = 1 / 4, 352


def style_loss(taps: Sequence[Tensor], styles: Sequence[Moments]) -> Tensor:
    errors = [
        mse_loss(got, wanted)
        for tap, style in zip(taps, styles, strict=True)
        for got, wanted in zip(Moments.of(tap), style, strict=True)
    ]
    return torch.stack(errors).sum()


@fast_path.compiled("the decoder's loss")
def decoder_loss(stylizer: Stylizer, images: Tensor, settings: DecoderSettings) -> Tensor:
    """Returns a batch's loss. Its first `self_paired` fraction of images keep their own style.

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


def held_out_count(images: int) -> int:
    """Returns how many of a data set's first images are held out to check the decoder."""
    return min(MAX_HELD_OUT, images // 2)


def pretrain(
    stylizer: Stylizer,
    images: Images,
    settings: DecoderSettings,
    checkpoints: Checkpoints,
    held_out: int = 0,
) -> Iterator[tuple[int, float]]:
    """Trains on all but the first `held_out` images, periodically yielding the step and loss."""
    decoder = stylizer.decoder
    device = next(decoder.parameters()).device
    is_fused = device.type == "cuda" or fast_path.current().captures
    optimiser = torch.optim.Adam(decoder.parameters(), fused=is_fused or None)
    update, captured, first = OptimiserStep(optimiser, stylizer.precision), Captured(), 0
    if stored := checkpoints.restore():
        decoder.load_state_dict(storage.within("decoder", stored.tensors))
        update.restore(
            storage.within("optimiser", stored.tensors), stored.details.get("loss_scale")
        )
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
        moments, loss_scale = update.state()
        parts = {"decoder": decoder.state_dict(), "optimiser": moments}
        return Stored(storage.joined(parts), {"loss_scale": loss_scale})

    def learn(batch: Tensor) -> Tensor:
        update.step(loss := decoder_loss(stylizer, batch, settings))
        return loss.detach()

    steps = range(first, settings.steps)
    for step, batch in zip(steps, _batches(images, held_out, settings, steps, device), strict=True):
        update.set_rate(settings.learning_rate / (1 + settings.learning_rate_decay * step))
        losses.append(captured(learn, to_float(batch)).clone())
        checkpoints.after_step(step + 1, state)
        if (step + 1) % REPORT_EVERY == 0 or step + 1 == settings.steps:
            yield step + 1, mean_loss()
            losses.clear()


def _batches(
    images: Images, held_out: int, settings: DecoderSettings, steps: range, device: torch.device
) -> Iterator[Tensor]:
    """Yields a batch for each of `steps`. The CPU reads the images, and `device` crops them."""

    def draw(step: int) -> Tensor | Crops:
        rng = stream(0, "decoder", step)
        rows = torch.as_tensor(rng.integers(len(images) - held_out, size=settings.batch_size))
        if settings.crop is None:
            return images[rows + held_out]
        return Crops.draw(images, rows + held_out, STORED_SIDE, MIN_CROP_AREA, rng)

    on_cpu = device.type == "cpu"
    for drawn in map(draw, steps) if on_cpu else ahead(draw, steps, torch.get_num_threads()):
        if isinstance(drawn, Tensor):
            yield sent(drawn, device)
        elif settings.crop:
            yield drawn.resized(settings.crop, device)
