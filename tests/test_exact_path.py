"""The exact stylizer's short cuts, against whole images and against the plain reference."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from stylebench.augment.methods.stylecutmix import stylecutmix
from stylebench.augment.pairs import Box
from stylebench.bench.reference import Reference
from stylebench.core.batch import Batch
from stylebench.core.window import Window
from stylebench.style.resolution import read_for, read_stride, resize
from stylebench.style.stylizer import Stylizer

SWAP = torch.tensor([1, 0])


def deeper(stylizer, depth, size):
    deep = Stylizer(stylizer.encoder, depth, size, "float32").requires_grad_(False)
    for layer in deep.decoder.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
    deep.decoder[-1].weight /= 20  # so that few pixels are clamped
    deep.decoder[-1].bias.fill_(0.5)
    return deep


@pytest.mark.parametrize(
    ("depth", "size", "shape"),
    [
        ("relu4_1", 70, (10, 10)),
        ("relu2_1", 69, (23, 31)),
        ("relu2_1", 64, (16, 16)),
        ("relu2_1", 75, (22, 27)),
        ("relu2_1", None, (65, 77)),
        ("relu3_1", 64, (100, 130)),
        ("relu1_1", 70, (10, 12)),
    ],
)
def test_a_window_has_the_pixels_of_the_whole_image(stylizer, depth, size, shape):
    deep, rng = deeper(stylizer, depth, size), np.random.default_rng(0)
    features = deep.encode(torch.rand(1, 3, *shape))
    whole, (height, width) = (
        resize(deep.decode_unclamped(features, shape), shape).clamp(0, 1),
        shape,
    )
    assert_close(deep.decode(features, shape), whole, atol=1e-5, rtol=0)
    assert ((whole > 0) & (whole < 1)).float().mean() > 0.9
    corners = [Window(0, 1, 0, 1), Window(height - 1, height, width - 1, width)]
    drawn = [Box.around(*rng.integers(shape).tolist(), rng.random(), *shape) for _ in range(6)]
    for box in [*corners, *drawn, Window(1, height - 1, 1, width - 1), Window(3, 3, 4, 4)]:
        for windows in ([box], box.outside(*shape)):
            decoded = deep.decode(features, shape, windows)
            for window in windows:
                assert_close(decoded[window.region], whole[window.region], atol=1e-5, rtol=0)


@pytest.mark.parametrize(("side", "source"), [(8, 56), (8, 32), (8, 8), (8, 19), (16, 6)])
def test_only_the_pixels_that_resizing_reads_are_decoded(side, source):
    image = torch.ones(1, 1, source, source, requires_grad=True)
    stride = read_stride((side, side), (source, source))
    for window in (Window(0, side, 0, side), Window(2, 5, 7, 8)):
        (gradient,) = torch.autograd.grad(resize(image, (side, side))[window.region].sum(), image)
        rows, columns = gradient[0, 0].nonzero().T.tolist()
        read = read_for(window, (side, side), (source, source))
        assert read == (min(rows), max(rows) + 1, min(columns), max(columns) + 1)
        assert gradient[read.region][:, :, ::stride, ::stride].sum() == gradient.sum()
    assert stride == (7 if source == 56 else 1)


def test_a_box_and_the_strips_outside_it_cover_each_pixel_once():
    box, covered = Window(2, 5, 1, 6), torch.zeros(1, 1, 7, 9)
    for window in (box, *box.outside(7, 9)):
        covered[window.region] += 1
    assert covered.unique().tolist() == [1]


def test_a_window_costs_little_more_than_its_share_and_never_more_than_the_whole(stylizer):
    deep, features = deeper(stylizer, "relu3_1", 128), torch.rand(1, 256, 32, 32)

    def flop(windows):
        with FlopCounterMode(display=False) as counter:
            deep.decode(features, (32, 32), windows)
        return counter.get_total_flops()

    assert 1 / 4 < flop([Window(8, 24, 8, 24)]) / flop(None) < 0.35
    assert 7 / 16 < flop(Window(0, 24, 0, 24).outside(32, 32)) / flop(None) < 0.6
    assert flop(Window(15, 17, 15, 17).outside(32, 32)) == flop(None)


@pytest.mark.parametrize("box", [Box(2, 9, 5, 16), Box(0, 15, 1, 16), Box(4, 4, 4, 4)], ids=str)
def test_stylecutmix_is_the_plain_references(stylizer, box):
    deep, images = deeper(stylizer, "relu4_1", 80), torch.rand(2, 3, 16, 16)
    mixed = stylecutmix(Batch(images, torch.eye(2)), SWAP, deep, box, 0.3, torch.full([2], 0.2), 1)
    assert_close(
        mixed.images, Reference(deep).stylecutmix(images, SWAP, box, 0.3, 0.2), atol=1e-3, rtol=0
    )


def test_shared_views_are_those_of_the_plain_reference(stylizer):
    deep, images, styles = (
        deeper(stylizer, "relu2_1", None),
        torch.rand(2, 3, 16, 16),
        torch.rand(3, 3, 16, 16),
    )
    views = deep.views(images, (deep.style_of(style[None]) for style in styles))
    plain = Reference(deep).fusion_logits(nn.Identity(), images[1], styles)[1:]
    assert_close(views[:, 1] / 255, plain, atol=0.6 / 255, rtol=0)


def test_no_layer_sees_more_than_a_chunk_whatever_the_batch(stylizer, monkeypatch):
    own, images, counts = copy.deepcopy(stylizer), torch.rand(7, 3, 16, 16), set()
    at_once = own(images, own.style_of(images.flip(0)))
    monkeypatch.setattr("stylebench.core.hardware.CPU_PIXELS", 2 * 16 * 16)
    for network in (own.encoder, own.decoder):
        network.register_forward_pre_hook(lambda _, inputs: counts.add(len(inputs[0])))
    assert_close(own(images, own.style_of(images.flip(0))), at_once, atol=1e-4, rtol=0)
    assert counts == {1, 2}


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_changed_decoder_is_not_served_its_old_kernels(stylizer, mode):
    features = torch.rand(1, 128, 32, 32)
    with mode():
        used, fresh = (deeper(stylizer, "relu2_1", None) for _ in range(2))
        used.precision = fresh.precision = "mixed"
        before = used.decode(features, (64, 64))
        used.decoder.load_state_dict(fresh.decoder.state_dict())
        after = used.decode(features, (64, 64))
    assert not torch.allclose(before, after, atol=0.01)
    assert torch.equal(after, fresh.decode(features, (64, 64)))
