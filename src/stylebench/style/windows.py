"""Decodes only parts of an image. Each layer computes just what the layers after it will read."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn.functional import conv_transpose2d

from stylebench.core.hardware import without_autocast
from stylebench.core.window import Window
from stylebench.style.conv import Conv, padded


class Stage(NamedTuple):
    """A convolution, with the upsampling before it if there is one."""

    conv: Conv
    upsamples: bool
    reads: Window
    writes: Window
    edges: list[int]  # 1 where it writes up to the image's left, right, top and bottom edge

    @property
    def cost(self) -> float:
        return self.writes.area * self.conv.weight.numel() * (4 / 9 if self.upsamples else 1)


def stages_for(decoder: nn.Module, cells: Sequence[int], window: Window) -> list[Stage]:
    """Returns the stages that decode `window` of the output from features of the shape `cells`."""
    layers = [x for x in decoder.modules() if isinstance(x, Conv | nn.Upsample)]
    height, width = (side << sum(isinstance(x, nn.Upsample) for x in layers) for side in cells)
    stages = []
    for before, layer in reversed(list(zip([None, *layers], layers, strict=False))):
        if isinstance(layer, Conv):
            reads, upsamples = window.grown(height, width), isinstance(before, nn.Upsample)
            edges = [int(reads[side] == window[side]) for side in (2, 3, 0, 1)]
            if upsamples:
                reads, height, width = reads.halved(), height // 2, width // 2
            stages.append(Stage(layer, upsamples, reads, window, edges))
            window = reads
    return stages[::-1]


def decode_window(stages: Sequence[Stage], features: Tensor, stride: int) -> Tensor:
    """Returns the decoded window's pixels at every `stride`th row and column, from the first."""
    *hidden, last = stages
    features = features[stages[0].reads.region]
    for stage in hidden:
        features = (
            _upsampled(stage, features) if stage.upsamples else stage.conv(features, stage.edges)
        ).relu_()
    pixels: Tensor = last.conv(features, last.edges, stride)
    return pixels


def _upsampled(stage: Stage, features: Tensor) -> Tensor:
    """Returns the upsampled and convolved features, by a transposed convolution of 4/9 the cost."""
    conv, _, reads, writes, edges = stage
    with without_autocast(features.device):
        kernel = conv.kernel(features.dtype, folded=True)
        # Reflecting doubled pixels repeats the outermost.
        features = padded(features, edges, "replicate")
    doubled = conv_transpose2d(features, kernel, conv.bias, 2, padding=2)
    top, left = 2 * (reads.top - edges[2]) + 1, 2 * (reads.left - edges[0]) + 1
    return doubled[
        :, :, writes.top - top : writes.bottom - top, writes.left - left : writes.right - left
    ]
