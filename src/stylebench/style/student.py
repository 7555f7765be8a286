"""The distilled stylizer: a small network, at the data's own size, that imitates the exact one."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, pixel_shuffle, pixel_unshuffle

from stylebench.core import storage
from stylebench.core.checks import require_finite
from stylebench.core.chunking import in_chunks
from stylebench.core.fast_path import compiled
from stylebench.core.hardware import autocast
from stylebench.core.window import Window
from stylebench.style.adain import Content, Moments
from stylebench.style.stylizer import OVERFLOW, Stylizer
from stylebench.style.transfer import PART, Transfer

HIDDEN = 128
# Keep the logarithms of a dead channel's moments, and of a flat image's contrast, finite.
MOMENT_FLOOR, CONTRAST_FLOOR = 0.1, 0.02


def _conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = _conv(width, width)

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.conv(features.relu())
        return features + change


class Student(Transfer):
    """Stylises from the teacher's AdaIN moments, which `known` caches for each training image.

    AdaIN scales each of the teacher's many channels. On the student's few that becomes a full
    matrix, which an MLP makes from the two images' moments.
    """

    known: Tensor  # (training images, 2, C)
    centre: Tensor
    spread: Tensor

    def __init__(self, teacher: Stylizer, known: Tensor, width: int) -> None:
        super().__init__()
        self.teacher, self.width = teacher.requires_grad_(False), width
        spread, centre = torch.std_mean((known + MOMENT_FLOOR).log(), 0)
        self.register_buffer("known", known)
        self.register_buffer("centre", centre)
        self.register_buffer("spread", 4 * spread + 0.04)
        self.pixels, self.tone, self.encoder = (
            _conv(12, width),
            nn.Conv2d(4, width, 1),
            Residual(width),
        )
        self.embed = nn.Linear(centre.numel(), HIDDEN // 2)
        self.mlp = nn.Sequential(
            nn.Linear(HIDDEN, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, HIDDEN), nn.GELU()
        )
        self.affine = nn.Linear(HIDDEN, (width + 2) * width)
        self.decoder = nn.Sequential(Residual(width), Residual(width), _conv(width, 12))
        for weight in self.affine.parameters():  # so that it starts as the identity
            nn.init.zeros_(weight)

    def style_of(self, images: Tensor) -> Moments:
        return self.teacher.style_of(images)

    def content_of(self, images: Tensor, rows: Tensor | None = None) -> Content:
        moments = self.style_of(images) if rows is None else self.moments_at(rows)
        return Content(in_chunks(self._encoded, [images]), moments)

    @compiled(PART)
    def _encoded(self, images: Tensor) -> Tensor:
        colour = images.mean((2, 3), keepdim=True)
        centred = images - colour
        contrast = centred.square().mean((1, 2, 3), keepdim=True).sqrt() + CONTRAST_FLOOR
        even = pad(centred / contrast, (0, images.shape[3] % 2, 0, images.shape[2] % 2))
        tone = torch.cat([3 * (colour - 0.5), contrast.log() + 1.6], 1)  # each about 0 +- 1
        with autocast(images.device, self.teacher.precision):
            patches = pixel_unshuffle(even, 2).contiguous(memory_format=torch.channels_last)
            features: Tensor = self.encoder(self.pixels(patches) + self.tone(tone))
        return features

    def moments_at(self, rows: Tensor) -> Moments:
        return Moments(*self.known[rows][..., None, None].unbind(1))

    def restyle(self, content: Content, style: Moments | None) -> Tensor:
        moments = torch.broadcast_tensors(*content.moments, *(style or content.moments))
        return in_chunks(self._restyled, [content.features, *moments])

    @compiled(PART)
    def _restyled(self, features: Tensor, *moments: Tensor) -> Tensor:
        """Returns restyled `features`. `moments` are the content's two, then the style's."""
        pair, width = [self._code(moments[:2]), self._code(moments[2:])], self.width
        with autocast(features.device, self.teacher.precision):
            given = self.affine(self.mlp(self.embed(torch.stack(pair, 1)).flatten(1)))
            mixing, scale, shift = given.view(-1, width + 2, width).split([width, 1, 1], 1)
            matrix = mixing / width**0.5 + torch.diag_embed(1 + scale[:, 0])
            moved: Tensor = shift.baddbmm(features.flatten(2).mT, matrix)
        return moved.mT.reshape(features.shape)

    def _code(self, moments: tuple[Tensor, ...]) -> Tensor:
        logs = (torch.stack(moments, 1).flatten(2) + MOMENT_FLOOR).log()
        return ((logs - self.centre) / self.spread).flatten(1)

    @compiled(PART)
    def decode_unclamped(self, features: Tensor, shape: Sequence[int]) -> Tensor:
        with autocast(features.device, self.teacher.precision):
            patches = self.decoder(features)
        return pixel_shuffle(patches.float(), 2)[:, :, : shape[0], : shape[1]] / 4 + 0.5

    def decode(
        self, features: Tensor, shape: Sequence[int], windows: Sequence[Window] | None = None
    ) -> Tensor:
        images = in_chunks(partial(self.decode_unclamped, shape=tuple(shape)), [features])
        require_finite(images, OVERFLOW)
        return images.clamp(0, 1)

    def save(self, path: Path) -> None:
        storage.save(
            path, "stylizer", self.state_dict(), **self.teacher.details(), width=self.width
        )
