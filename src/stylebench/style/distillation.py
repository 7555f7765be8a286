"""Trains the student on the exact stylizer's pictures, and judges it on unseen images."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import mse_loss

from stylebench.core.batch import Batch
from stylebench.core.crop_flip import CropFlip
from stylebench.core.optimiser_step import OptimiserStep
from stylebench.core.pixels import to_float, to_uint8
from stylebench.core.streams import stream
from stylebench.data.images import Images, chunks
from stylebench.errors import StylebenchError
from stylebench.spec.style import StudentSettings
from stylebench.style.quality import psnr
from stylebench.style.resolution import CHUNK
from stylebench.style.student import Student
from stylebench.style.stylizer import Stylizer

WARMUP, REPORT_EVERY = 100, 500
# The teacher's outputs cost far more than the student's steps, so a replay buffer reuses them.
MEMORY_BYTES = 2**30
# The fraction of batches that are StyleMix blends. The rest are plain style transfers.
BLENDED_SHARE = 0.25


class Lesson(NamedTuple):
    images: Tensor  # uint8, as are the answers
    rows: Tensor
    partners: Tensor
    weights: list[float]
    answers: Tensor


def moments_of_all(teacher: Stylizer, images: Images) -> Tensor:
    """Returns (N, 2, C): the channel means and standard deviations of every image's features."""
    device = next(teacher.parameters()).device
    styles = (teacher.style_of(to_float(chunk, device)) for chunk in chunks(images, CHUNK))
    return torch.cat([torch.stack(style, 1).flatten(2) for style in styles])


def _cropped(images: Tensor, rng: Generator) -> Tensor:
    return CropFlip(images.shape[2] // 8, flip=True)(Batch(images, torch.empty(0)), rng).images


def _lessons(
    student: Student, images: Images, count: int, held_out: int, rng: Generator
) -> Iterator[Lesson]:
    """Yields batches of inputs and the teacher's outputs, two for each batch that it encodes.

    Half are cropped. As in training, the student then has only the whole image's moments, and
    must come near to what the teacher makes with the crop's.
    """
    teacher, device = student.teacher, student.known.device
    while True:
        rows = torch.as_tensor(rng.integers(held_out, len(images), count))
        shown, rows = images[rows].to(device), rows.to(device)
        shown = _cropped(shown, rng) if rng.random() < 0.5 else shown
        content = teacher.content_of(to_float(shown))
        for shift in (1, 2):
            partners = torch.arange(count, device=device).roll(shift)
            is_blend = rng.random() < BLENDED_SHARE
            weights = rng.dirichlet([0.5] * 4).tolist() if is_blend else [0.0, 0.0, 0.0, 1.0]
            answers = teacher.decode(teacher.blend(content, partners, weights), shown.shape[2:])
            yield Lesson(shown, rows, partners, weights, to_uint8(answers))


def distil(
    student: Student, images: Images, settings: StudentSettings, held_out: int
) -> Iterator[tuple[int, float]]:
    """Trains on all but the first `held_out` images, periodically yielding the step and PSNR."""
    own = [weight for weight in student.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(own, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    update, rng = OptimiserStep(optimiser, student.teacher.precision), stream(0, "student")
    lessons = _lessons(student, images, settings.batch_size, held_out, rng)
    lesson_bytes = 2 * settings.batch_size * images[:1].numel()
    memory: deque[Lesson] = deque(maxlen=max(1, MEMORY_BYTES // lesson_bytes))
    losses = []
    for step in range(settings.steps):
        if step % settings.reuse == 0:
            memory.append(next(lessons))
        # A batch is used once when it is new, and afterwards sampled at random from the buffer.
        lesson = memory[int(rng.integers(len(memory))) if step % settings.reuse else -1]
        content = student.content_of(to_float(lesson.images), lesson.rows)
        features = student.blend(content, lesson.partners, lesson.weights)
        drawn = student.decode_unclamped(features, lesson.images.shape[2:])
        loss = 10 * mse_loss(drawn, to_float(lesson.answers)).log10()
        share = min((step + 1) / WARMUP, 1 - step / settings.steps)
        update.set_rate(settings.learning_rate * share)
        update.step(loss)
        losses.append(loss.detach())
        if (step + 1) % REPORT_EVERY == 0 or step + 1 == settings.steps:
            yield step + 1, -float(torch.stack(losses).mean())
            losses.clear()


class Likeness(NamedTuple):
    student_db: float  # PSNR against the teacher's transfers
    cropped_db: float  # the same for training's crops, of which the student lacks the moments
    unstyled_db: float  # the PSNR of the unstylised content images, for scale


@torch.no_grad()
def side_by_side(student: Student, images: Tensor, rows: Tensor | None = None) -> Tensor:
    """Returns (4, N, 3, H, W): content, style, the exact transfer and the distilled one."""
    styles, before = images.roll(1, 0), torch.arange(len(images), device=images.device) - 1
    pictures = [images, styles]
    for stylizer in (student.teacher, student):
        content = stylizer.content_of(images, rows)
        pictures.append(
            stylizer.decode(
                stylizer.restyle(content, content.moments.take(before)), images.shape[2:]
            )
        )
    return torch.stack(pictures)


def compare(student: Student, images: Tensor) -> tuple[Likeness, Tensor]:
    """Returns the student's PSNRs on `images`, the first training images, and `side_by_side`."""

    def pictures_of(shown: Tensor) -> Tensor:
        rows = torch.arange(len(shown), device=student.known.device)
        pairs = zip(shown.split(CHUNK), rows.split(CHUNK), strict=True)
        return torch.cat([side_by_side(student, to_float(x, r.device), r) for x, r in pairs], 1)

    whole, cropped = pictures_of(images), pictures_of(_cropped(images, stream(0, "judged")))
    content, _, exact, distilled = whole
    return Likeness(
        psnr(distilled, exact), psnr(cropped[3], cropped[2]), psnr(content, exact)
    ), whole


def refuse_unlike(likeness: Likeness, least_db: float) -> None:
    if not likeness.student_db >= least_db:
        raise StylebenchError(
            f"The distilled stylizer is too unlike the exact one: {likeness.student_db:.1f} dB on "
            f"unseen images, where style.student.least_db is {least_db:g}. Raise "
            "style.student.steps or style.student.width."
        )
