import copy
import math

import numpy as np
import pytest
import torch
from support import CPU
from torch.testing import assert_close

from stylebench.core.checkpoints import Checkpoints
from stylebench.errors import StylebenchError
from stylebench.spec.style import DEPTHS, BankSettings, DecoderSettings
from stylebench.style.adain import Moments, adain
from stylebench.style.bank import choose_rows
from stylebench.style.distances import class_distances, class_means, style_vectors, with_median
from stylebench.style.pretraining import decoder_loss, pretrain
from stylebench.style.resolution import at_size, resize
from stylebench.style.stylizer import Stylizer, load_stylizer


def test_the_deviation_is_unbiased_and_floored():
    mean, std = Moments.of(torch.tensor([[[[1.0, 2], [3, 6]], [[5, 5], [5, 5]]]]))
    assert mean.flatten().tolist() == [3, 5]
    assert std.flatten().tolist() == pytest.approx([math.sqrt(14 / 3 + 1e-5), math.sqrt(1e-5)])


def test_adain_moves_content_to_the_styles_moments():
    content, style = torch.tensor([[[[1.0, 2, 3]]]]), torch.tensor([[[[30.0, 10, 20]]]])
    assert adain(content, Moments.of(style)).flatten().tolist() == pytest.approx([10, 20, 30], 1e-4)


def test_class_means_count_every_image_of_a_repeated_label():
    values, labels = torch.tensor([[1.0], [2], [10], [6]]), torch.tensor([0, 0, 1, 0])
    assert class_means(lambda rows: values[rows], labels, 2).tolist() == [[3], [10]]


def test_class_distances_are_eq_15():
    statistics = torch.tensor([[[0.0, 0], [1, 1]], [[1, 2], [1, 4]]])  # class, mean or std, channel
    # (1 + 4) / (2 x 2) + (0 + 9) / (2 x 2)
    assert class_distances(statistics).tolist() == [[0, 3.5], [3.5, 0]]


def test_the_median_is_that_of_different_classes():
    distances = torch.tensor([[0.0, 1, 2], [1, 0, 8], [2, 8, 0]])
    assert with_median(distances, 0.5).tolist() == [[0, 0.25, 0.5], [0.25, 0, 2], [0.5, 2, 0]]


def test_style_vectors_hold_the_means_then_the_deviations_of_960_channels(stylizer):
    images = torch.rand(2, 3, 16, 16)
    vectors, taps = style_vectors(stylizer.encoder, images), stylizer.encoder(images)
    assert vectors.shape == (2, 2, 960)
    assert_close(vectors[:, 0, :64], taps[0].mean((2, 3)))
    assert_close(vectors[:, 1, -512:], (taps[3].var((2, 3)) + 1e-5).sqrt())


def bank_rows(labels, seed=0, losses=None, **settings):
    return choose_rows(labels, BankSettings(**settings), np.random.default_rng(seed), losses)


@pytest.mark.parametrize(
    ("choice", "per_class", "rows"),
    [
        ("min_loss", True, {1, 5}),
        ("max_loss", True, {0, 4}),
        ("min_loss", False, {1, 2}),
        ("max_loss", False, {3, 4}),
    ],
)
def test_a_bank_chosen_by_loss(choice, per_class, rows):
    labels, losses = torch.tensor([0, 0, 0, 1, 1, 1]), torch.tensor([3.0, 1, 2, 5, 6, 4])
    chosen = bank_rows(labels, losses=losses, size=2, choice=choice, per_class=per_class)
    assert set(chosen.tolist()) == rows


def test_a_bank_after_another_shares_no_style_with_it():
    labels = torch.arange(15) % 3
    both = torch.cat([bank_rows(labels, size=10), bank_rows(labels, size=5, after=10)])
    assert sorted(both.tolist()) == list(range(15))


@pytest.mark.parametrize(("size", "counts"), [(8, [2] * 4), (6, [1, 1, 2, 2]), (2, [0, 0, 1, 1])])
def test_a_bank_is_spread_evenly_over_unequal_classes(size, counts):
    labels = torch.tensor([0] * 30 + [1] * 3 + [2] * 3 + [3] * 4)
    rows, other = (bank_rows(labels, seed, size=size) for seed in (0, 1))
    assert len(rows.unique()) == size
    assert sorted(labels[rows].bincount(minlength=4).tolist()) == counts
    assert not torch.equal(rows, other)


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("size", [None, 16, 44])
def test_images_leave_at_their_own_size_whatever_the_depth_and_resolution(stylizer, depth, size):
    stylizer = Stylizer(stylizer.encoder, depth, size, "mixed")
    images = torch.rand(2, 3, 21, 42)
    assert stylizer.taps(images)[0].shape[2:] == (size or 21, 2 * (size or 21))
    styled = stylizer(images, stylizer.style_of(images.flip(0)))
    assert (styled.shape, styled.dtype) == (images.shape, torch.float32)


def test_32_px_survive_the_trip_to_224_so_mixing_may_happen_at_either_size():
    images = torch.rand(1, 3, 32, 32)
    assert_close(resize(at_size(images, 224), (32, 32)), images)


def test_a_saved_stylizer_gives_the_same_pictures(stylizer, resources):
    loaded = load_stylizer(resources.files["stylizer"], CPU)
    images = torch.rand(2, 3, 16, 16)
    styles = stylizer.style_of(images.flip(0))
    assert_close(loaded(images, styles), stylizer(images, styles), atol=1e-4, rtol=0)


def test_a_decoder_is_refused_with_another_encoder(stylizer, tmp_path):
    stylizer.save_decoder(tmp_path / "decoder")
    other = copy.deepcopy(stylizer.encoder)
    other.convolutions()[0].bias[0] += 0.001
    other.save(tmp_path / "encoder")
    with pytest.raises(StylebenchError, match="trained for another encoder"):
        Stylizer.from_pair(tmp_path / "encoder", tmp_path / "decoder", None, "float32")


class DrawsBlack:
    """Its one tap is the pixels, and its decoder draws zeros."""

    size = None

    def taps(self, images):
        return [images]

    def decode_unclamped(self, features, shape):
        return torch.zeros_like(features)


# Means 2 and 20, deviations 1 and 10. The first image is self-paired and the second takes the
# first's style, so both targets are (1, 2, 3) in some order; black has deviation sqrt(1e-5).
@pytest.mark.parametrize(
    ("weight", "loss"),
    [("content_weight", 14 / 3), ("style_weight", 4 + 0.99684**2), ("pixel_weight", 14 / 3)],
)
def test_each_term_of_the_decoders_loss(weight, loss):
    images = torch.tensor([[1.0, 2, 3], [30, 10, 20]]).view(2, 1, 1, 3)
    weights = {"content_weight": 0, "style_weight": 0, "pixel_weight": 0} | {weight: 2}
    got = decoder_loss(DrawsBlack(), images, DecoderSettings(**weights))
    assert got.item() == pytest.approx(2 * loss, rel=1e-4)


def smooth_images(count):
    return resize(torch.rand(count, 3, 4, 4), (16, 16))


def test_a_non_finite_decoder_loss_fails(stylizer, tmp_path):
    student = Stylizer(stylizer.encoder, "relu1_1", None, "float32")
    settings = DecoderSettings(steps=3, batch_size=2, learning_rate=1e30)
    with pytest.raises(StylebenchError, match="not finite"):
        list(pretrain(student, (smooth_images(4) * 255).byte(), settings, Checkpoints(tmp_path)))
