"""The augmentations' equations, with fixed draws, against values worked out apart from the code."""

import math

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from stylebench.augment.methods.cutmix import cutmix
from stylebench.augment.methods.cutout import squares
from stylebench.augment.methods.mixup import mixup
from stylebench.augment.methods.stylecutmix import stylecutmix
from stylebench.augment.methods.stylecutmix_auto import auto_gamma
from stylebench.augment.methods.stylemix import feature_weights, stylemix
from stylebench.augment.pairs import Box
from stylebench.augment.pipeline import build_parts
from stylebench.core import storage
from stylebench.core.batch import Batch
from stylebench.core.crop_flip import CropFlip, crop_flip
from stylebench.style.stylizer import Stylizer

SWAP = torch.tensor([1, 0])


class Pixels(Stylizer):
    """A stylizer whose features are the pixels, so that its results can be worked out."""

    def __init__(self):
        pass

    def encode(self, images):
        return images

    def decode(self, features, shape, windows=None):
        return features


def restyled(content, style):
    """Eq. 3 on one (C, H, W) image."""

    def moments(x):
        return x.mean((1, 2), keepdim=True), (x.var((1, 2), keepdim=True) + 1e-5).sqrt()

    (mean, std), (new_mean, new_std) = moments(content), moments(style)
    return new_std * (content - mean) / std + new_mean


def black_and_white(height, width):
    return Batch(torch.arange(2.0).view(2, 1, 1, 1).repeat(1, 3, height, width), torch.eye(2))


def unlike_pair(height=6, width=8):
    images = torch.stack([torch.rand(3, height, width), 0.6 + 0.2 * torch.rand(3, height, width)])
    return Batch(images, torch.eye(2))


def test_mixup_blends_pixels_and_labels_alike():
    images, targets, _ = mixup(black_and_white(2, 2), SWAP, 0.25)
    assert images[:, 0, 0, 0].tolist() == [0.25, 0.75]
    assert targets.tolist() == [[0.75, 0.25], [0.25, 0.75]]


@pytest.mark.parametrize(
    ("centre", "shape", "box", "share"),
    [
        ((16, 16), (32, 32), (8, 24, 8, 24), 1 / 4),
        ((0, 0), (32, 32), (0, 8, 0, 8), 1 / 16),
        ((31, 31), (32, 32), (23, 32, 23, 32), 81 / 1024),
        ((4, 20), (8, 40), (2, 6, 10, 30), 1 / 4),
        ((0, 39), (8, 40), (0, 2, 29, 40), 22 / 320),
    ],
    ids=["middle", "corner", "far corner", "wide", "corner of wide"],
)
def test_a_quarter_box_is_labelled_by_what_is_left_after_clipping(centre, shape, box, share):
    assert Box.around(*centre, 0.25, *shape) == box
    images, targets, _ = cutmix(black_and_white(*shape), SWAP, Box(*box))
    assert images[0].mean().item() == pytest.approx(share)
    assert targets[0].tolist() == pytest.approx([1 - share, share])


@pytest.mark.parametrize("shape", [(32, 32), (9, 31), (40, 6)], ids=str)
@pytest.mark.parametrize(("name", "given"), [("cutmix", {}), ("stylecutmix", {"gamma": 1})])
def test_label_weights_equal_pixel_shares_for_drawn_boxes(name, given, shape, resources):
    transform = build_parts({name: {"p": 1, **given}}, resources)[name]
    for seed in range(25):
        images, targets, _ = transform(black_and_white(*shape), np.random.default_rng(seed))
        assert_close(targets[:, 1], images.mean((1, 2, 3)))


def test_stylecutmix_at_gamma_1_is_cutmix(stylizer):
    batch, box = unlike_pair(16, 24), Box(0, 9, 5, 24)
    mixed = stylecutmix(batch, SWAP, stylizer, box, r_s=0.3, gamma=torch.ones(2), r=0.7)
    assert torch.equal(mixed.images, cutmix(batch, SWAP, box).images)
    assert_close(mixed.targets, cutmix(batch, SWAP, box).targets)


def test_stylecutmix_follows_eq_11_as_printed():
    batch, r_s, gamma = unlike_pair(), 0.3, torch.tensor([0.25, 0.5])
    images, targets, _ = stylecutmix(batch, SWAP, Pixels(), Box(0, 3, 2, 6), r_s, gamma, r=0.7)
    r_c = torch.zeros(6, 8)
    r_c[:3, 2:6] = 1
    t = r_c.clamp(max=r_s)
    for row in (0, 1):
        x1, x2 = batch.images[1 - row], batch.images[row]
        g12 = gamma[row] * x1 + (1 - gamma[row]) * restyled(x1, x2)
        g21 = gamma[row] * x2 + (1 - gamma[row]) * restyled(x2, x1)
        assert_close(
            images[row], t * x1 + (1 - r_c - r_s + t) * x2 + (r_c - t) * g12 + (r_s - t) * g21
        )
    # lambda = 12/48. lambda_s = 0.2875 and 0.275; 0.7 lambda + 0.3 lambda_s = 0.26125 and 0.2575.
    assert_close(targets, torch.tensor([[0.73875, 0.26125], [0.2575, 0.7425]]))


def test_eq_4s_four_weights():
    assert feature_weights(r_c=0.7, r_s=0.4, t=0.25) == pytest.approx((0.25, 0.15, 0.45, 0.15))


def test_stylemix_gives_each_weight_to_its_own_feature_map():
    batch = unlike_pair()
    x2, x1 = batch.images
    images, targets, _ = stylemix(batch, SWAP, Pixels(), r_c=0.7, r_s=0.5, t=0.3, r=0.7)
    assert_close(images[0], 0.3 * x1 + 0.1 * x2 + 0.4 * restyled(x1, x2) + 0.2 * restyled(x2, x1))
    assert targets[0].tolist() == pytest.approx([0.36, 0.64])  # 0.7 x 0.7 + 0.3 x 0.5 for y1


def test_stylemix_never_draws_a_negative_weight(resources, monkeypatch):
    weights = []

    def spy(*ratios):
        weights.append(feature_weights(*ratios))
        return weights[-1]

    monkeypatch.setattr("stylebench.augment.methods.stylemix.feature_weights", spy)
    transform = build_parts({"stylemix": {"p": 1}}, resources)["stylemix"]
    for seed in range(50):
        transform(unlike_pair(), np.random.default_rng(seed))
    assert len(weights) == 50
    assert np.min(weights) > -1e-12


def test_auto_gamma_is_eq_16_and_takes_2_for_the_same_class():
    distances = torch.tensor([[0, 0.6, 3], [0.6, 0, 1.5], [3, 1.5, 0]])
    targets = torch.eye(3)[[0, 1, 2, 2]]
    gamma = auto_gamma(targets, torch.tensor([1, 2, 3, 0]), distances, delta=3)
    assert gamma.tolist() == pytest.approx([math.tanh(x) for x in (0.2, 0.5, 2 / 3, 1)])
    assert distances[0, 0] == 0


class Scripted:
    """Stands in for a random stream: the pair swaps, boxes are centred, and Beta gives `betas`."""

    def __init__(self, *betas):
        self.betas, self.alphas = list(betas), []

    def random(self):
        return 0.5

    def permutation(self, count):
        return np.array([1, 0])

    def integers(self, stop):
        return stop // 2

    def beta(self, a, b, size=None):
        assert a == b
        self.alphas.append(a)
        return np.array(self.betas.pop(0)) if size else self.betas.pop(0)


# The box is a quarter, r_s is 0.5 and r is 0.6, so y1 gets 0.15 + 0.4 (0.5 - gamma / 4).
@pytest.mark.parametrize(
    ("name", "given", "betas", "alphas", "weight"),
    [
        ("mixup", {}, [0.2], [3], 0.2),
        ("cutmix", {}, [0.25], [3], 0.25),
        ("stylemix", {"r": 0.6}, [(0.25, 0.5)], [3], 0.35),
        ("stylecutmix", {"r": 0.6, "gamma_alpha": 5}, [0.25, 0.5, 0.8], [3, 3, 5], 0.27),
        ("stylecutmix", {"r": 0.6, "gamma": 0}, [0.25, 0.5, 0.8], [3, 3, 0.8], 0.35),
        # The two classes are at distance 1, and tanh(1 / 2) = 0.46212.
        ("stylecutmix_auto", {"r": 0.6, "delta": 2}, [0.25, 0.5], [3, 3], 0.303788),
    ],
)
def test_settings_and_draws_reach_their_equations(name, given, betas, alphas, weight, resources):
    transform = build_parts({name: {"p": 1, "alpha": 3, **given}}, resources)[name]
    rng = Scripted(*betas)
    _, targets, _ = transform(Batch(torch.rand(2, 3, 16, 16), torch.eye(5)[:2]), rng)
    assert targets[0, 1].item() == pytest.approx(weight, abs=1e-5)
    assert rng.alphas == alphas


def test_cutout_squares_hang_over_the_edge():
    masks = squares(torch.tensor([[0, 0], [2, 3]]), size=2, height=3, width=4)[:, 0].int()
    assert masks[0].tolist() == [[1, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]]
    assert masks[1].tolist() == [[0, 0, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]]


def test_cutout_fills_a_square_of_each_image_with_the_mean_colour(resources):
    cutout = build_parts({"cutout": {"size": 4}}, resources)["cutout"]
    batch = Batch(torch.zeros(8, 3, 16, 16), torch.eye(8))
    images, targets, _ = cutout(batch, np.random.default_rng(0))
    assert_close(images.amax((2, 3)), torch.tensor([0.25, 0.5, 0.75]).expand(8, 3))
    assert (images[:, 0] > 0).sum((1, 2)).max() == 16
    assert len(images.unique(dim=0)) > 1
    assert torch.equal(targets, batch.targets)


def test_crop_and_flip():
    images = torch.tensor([[1.0, 2, 3], [4, 5, 6]]).repeat(2, 1, 1, 1)
    cropped = crop_flip(images, 1, torch.tensor([[0, 0], [1, 2]]), torch.tensor([False, True]))
    assert cropped[:, 0].tolist() == [[[0, 0, 0], [0, 1, 2]], [[0, 3, 2], [0, 6, 5]]]


def test_crop_and_flip_can_be_switched_off():
    batch = unlike_pair()
    assert torch.equal(
        CropFlip(0, flip=False)(batch, np.random.default_rng(0)).images, batch.images
    )


def test_stda_gives_each_image_one_bank_style_and_keeps_its_label(resources, stylizer):
    stda = build_parts({"stda": {"p": 1}}, resources)["stda"]
    batch = Batch(torch.rand(12, 3, 16, 16), torch.eye(12))
    images, targets, _ = stda(batch, np.random.default_rng(0))
    bank = storage.load(resources.files["bank"], "bank").tensors["images"] / 255
    options = torch.stack([stylizer(batch.images, stylizer.style_of(one[None])) for one in bank])
    error, style = (options - images).abs().amax((2, 3, 4)).min(0)
    assert error.max() < 1e-4
    assert len(style.unique()) > 1
    assert torch.equal(targets, batch.targets)


def test_same_class_stda_takes_the_style_of_the_images_own_class(resources, stylizer):
    stda = build_parts({"stda": {"p": 1, "styles": "same_class"}}, resources)["stda"]
    labels = torch.tensor([3, 0, 3, 4])
    batch = Batch(torch.rand(4, 3, 16, 16), torch.eye(5)[labels])
    bank = storage.load(resources.files["bank"], "bank").tensors["images"] / 255  # one a class
    expected = stylizer(batch.images, stylizer.style_of(bank[labels]))
    assert_close(stda(batch, np.random.default_rng(0)).images, expected, atol=1e-4, rtol=0)


def test_a_trimmed_crop_reaches_every_corner_and_adds_no_border():
    image = torch.arange(1.0, 10).view(1, 1, 3, 3).repeat(60, 1, 1, 1)
    crops, *_ = CropFlip(0, False, trim=1)(Batch(image, torch.empty(0)), np.random.default_rng(0))
    windows = [[1, 2, 4, 5], [2, 3, 5, 6], [4, 5, 7, 8], [5, 6, 8, 9]]
    assert crops.flatten(1).unique(dim=0).tolist() == windows
