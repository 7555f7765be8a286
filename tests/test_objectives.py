"""The methods that replace the loss, against values worked out apart from the code."""

import math
from itertools import product

import numpy as np
import pytest
import torch
from scipy.stats import entropy
from torch import nn
from torch.testing import assert_close

from stylebench.augment.graph_cut import cheapest_levels
from stylebench.augment.methods.augmix import jensen_shannon
from stylebench.augment.methods.gridmix import gridmix
from stylebench.augment.methods.manifold_mixup import manifold_mixup
from stylebench.augment.methods.puzzlemix import (
    binary_cross_entropy,
    partner_shares,
    puzzlemix,
    saliency_of,
)
from stylebench.augment.pipeline import build_parts
from stylebench.augment.transport import greedy_matching, transport
from stylebench.core.batch import Batch, cross_entropy
from stylebench.models.classifier import Classifier, build_classifier
from stylebench.spec.training import ModelSettings

SWAP = torch.tensor([1, 0])


def black_and_white(side):
    return Batch(torch.arange(2.0).view(2, 1, 1, 1).repeat(1, 3, side, side), torch.eye(2))


class Square(nn.Module):
    def forward(self, features):
        return features**2


# A quarter of 3 and three quarters of 1: mixed first, after one squaring, or after two.
@pytest.mark.parametrize(("site", "logit"), [(0, 1.5**8), (1, 3**4), (2, 21**2)])
@pytest.mark.parametrize("form", [list, torch.tensor])
def test_manifold_mixup_mixes_at_its_site_the_input_too(site, logit, form):
    model = Classifier([Square(), Square(), Square()], nn.Flatten(), 3)
    images = torch.tensor([1.0, 3]).view(2, 1, 1, 1).repeat(1, 3, 1, 1)
    weights = form([0.25 * (site == each) for each in range(3)])
    scored = manifold_mixup(model, Batch(images, torch.eye(3)[:2]), SWAP, weights)
    assert scored.logits[0, 0].item() == pytest.approx(logit)
    assert scored.targets[0].tolist() == [0.75, 0.25, 0]


def test_jensen_shannon_is_the_entropy_of_the_mean_less_the_mean_entropy():
    logits = torch.randn(3, 4, 6)
    chances = logits.softmax(2).numpy()
    expected = entropy(chances.mean(0), axis=1) - entropy(chances, axis=2).mean(0)
    assert jensen_shannon(logits).item() == pytest.approx(expected.mean(), rel=1e-5)
    assert jensen_shannon(1000 * torch.eye(3)[:, None]).item() == pytest.approx(math.log(3))


def test_augmix_takes_the_cross_entropy_of_the_clean_view_and_12_divergences(resources):
    batch, seen = Batch(torch.rand(1, 3, 16, 16), torch.eye(3)[:1]), []

    def model(views):
        seen.extend(views)
        return torch.tensor([[0.5, 0.25, 0.25], [0.25, 0.5, 0.25], [0.25, 0.25, 0.5]]).log()

    augmix = build_parts({"augmix": {}}, resources)["augmix"]
    loss = augmix(model, batch, np.random.default_rng(0)).loss
    assert loss.item() == pytest.approx(math.log(2) + 12 * (math.log(3) - 1.5 * math.log(2)), 1e-5)
    assert torch.equal(seen[0], batch.images[0])
    assert len(torch.stack(seen).unique(dim=0)) == 3


def test_gridmix_labels_the_image_by_area_and_each_cell_by_its_source():
    cells = torch.tensor([[1.0, 0], [0, 0]]).repeat(2, 1, 1, 1)
    (images, targets, _), cell_targets = gridmix(black_and_white(4), SWAP, cells)
    assert images[0, 0].tolist() == [[1, 1, 0, 0], [1, 1, 0, 0], [0] * 4, [0] * 4]
    assert targets.tolist() == [[0.75, 0.25], [0.25, 0.75]]
    assert cell_targets.argmax(1).tolist() == [[[1, 0], [0, 0]], [[0, 1], [1, 1]]]


def test_gridmix_adds_its_cell_loss(resources):
    objective = build_parts({"gridmix": {"cell_weight": 2}}, resources)["gridmix"]
    model = build_classifier(ModelSettings(width=4), 5)
    for weight in (*model.head.parameters(), *objective.parameters()):
        nn.init.zeros_(weight)
    batch = Batch(torch.rand(3, 3, 16, 16), torch.eye(5)[:3])
    loss = objective(model, batch, np.random.default_rng(0)).loss
    assert loss.item() == pytest.approx(3 * math.log(5))


def test_one_graph_cut_finds_what_brute_force_does_for_each_grid():
    rng, coupling = np.random.default_rng(0), np.arange(20)[:, None, None] / 30
    scale = 10.0 ** rng.integers(-6, 3, (20, 1, 1))
    costs = rng.normal(size=(20, 3, 3, 3)) * scale[:, None]
    down, across = (rng.random((20, *shape)) * coupling * scale for shape in ((2, 3), (3, 2)))
    every = np.array(list(product(range(3), repeat=9))).reshape(-1, 3, 3)
    for n, levels in enumerate(cheapest_levels(costs, down, across)):
        energy = costs[n][every, *np.indices((3, 3))].sum((1, 2))
        energy += (down[n] * np.diff(every, axis=1) ** 2).sum((1, 2))
        energy += (across[n] * np.diff(every, axis=2) ** 2).sum((1, 2))
        assert levels.tolist() == every[energy.argmin()].tolist()


def puzzle_energy(shares, images, worth, ratio, beta, gamma, eta):
    """The paper's four terms for a 2 x 2 grid, written out. Index 0 is the image, 1 its partner."""
    energy = (shares * worth[0] + (1 - shares) * worth[1]).sum()
    chance = {0: (1 - ratio) ** 2, 0.5: 2 * ratio * (1 - ratio), 1: ratio**2}
    energy -= eta / 4 * sum(math.log(chance[z]) for z in shares.flatten().tolist())
    for grid, pixels in ((shares, images), (shares.T, images.mT)):
        for column in (0, 1):
            z, below = grid[0, column], grid[1, column]
            strip = pixels[..., 2 * column : 2 * column + 2]
            seam = sum(
                (z if i else 1 - z)
                * (below if j else 1 - below)
                * (strip[i, :, 1] - strip[j, :, 2]).abs().mean()
                for i, j in product((0, 1), repeat=2)
            )
            # On mixed cells the seam is not convex; its convex extension from 0 and 1 is used.
            jumps = [(strip[i, :, 1] - strip[j, :, 2]).abs().mean() for i in (0, 1) for j in (0, 1)]
            bend = (jumps[1] + jumps[2] - jumps[0] - jumps[3]) / 2
            seam -= bend * (z * (1 - z) + below * (1 - below))
            energy += beta / 32 * ((z - below) ** 2 + gamma * seam)
    return float(energy)


@pytest.mark.parametrize("seed", range(8))
def test_puzzle_mixs_mask_has_the_least_energy(seed):
    torch.manual_seed(seed)
    pooled, worth = torch.rand(2, 3, 4, 4), torch.rand(2, 2, 2)
    images = pooled.repeat_interleave(4, 2).repeat_interleave(4, 3)
    saliency = worth[:, None].repeat_interleave(8, 2).repeat_interleave(8, 3)
    settings, worth = (4, 1, 0.2), worth / worth.sum((1, 2), keepdim=True)
    options = [torch.tensor(z).view(2, 2) for z in product((0, 0.5, 1.0), repeat=4)]
    best = min(options, key=lambda shares: puzzle_energy(shares, pooled, worth, 0.4, *settings))
    assert partner_shares(images, saliency, SWAP, 2, 0.4, *settings)[0, 0].tolist() == best.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_greedy_matching_takes_the_cheapest_pairs_first(seed):
    costs = np.random.default_rng(seed).random((7, 7))
    patch_of = {}
    for patch, place in sorted(product(range(7), repeat=2), key=lambda pair: costs[pair]):
        if place not in patch_of and patch not in patch_of.values():
            patch_of[place] = patch
    assert dict(enumerate(greedy_matching(torch.tensor(costs)[None])[0].tolist())) == patch_of


@pytest.mark.parametrize(("distance_weight", "order"), [(0.5, [1, 0, 2, 3]), (2, [0, 1, 2, 3])])
def test_a_hidden_salient_patch_moves_into_view_if_that_is_worth_the_way(distance_weight, order):
    def patches(values):
        grid = torch.tensor(values).float().view(1, 1, 2, 2)
        return grid.repeat_interleave(2, 2).repeat_interleave(2, 3)

    visible = torch.tensor([[[[0.0, 1], [0, 0]]]])
    moved = transport(patches([0, 1, 2, 3]), patches([1, 0, 0, 0]), visible, 2, distance_weight)
    assert torch.equal(moved, patches(order))


def test_puzzle_mixs_label_is_its_masks_mean():
    shares = torch.tensor([[[[1, 0.5], [0, 0]]], [[[1, 1], [1, 0.5]]]])
    mixed = puzzlemix(black_and_white(8), torch.rand(2, 1, 8, 8), SWAP, shares, 4, 0.8)
    assert mixed.targets.tolist() == [[0.625, 0.375], [0.875, 0.125]]
    assert_close(mixed.images.mean((1, 2, 3)), mixed.targets[:, 1])


def test_saliency_is_the_gradients_root_mean_square_and_moves_no_batch_statistic():
    linear = nn.Linear(3, 2, bias=False).requires_grad_(False)
    linear.weight[:] = torch.tensor([[2, -2, 4], [0, 0, 0]])
    norm = nn.BatchNorm2d(3, eps=1e-12)
    model = Classifier([norm], nn.Sequential(nn.Flatten(), linear), 3)
    saliency, _ = saliency_of(model, Batch(torch.zeros(1, 3, 1, 1), torch.eye(2)[:1]))
    assert saliency.item() == pytest.approx(math.sqrt(2))  # the gradient is (-1, 1, -2)
    assert norm.num_batches_tracked == 0


@pytest.mark.parametrize("score", [cross_entropy, binary_cross_entropy])
def test_the_clean_loss_that_comes_with_saliency_has_its_true_gradients(score):
    model = build_classifier(ModelSettings(width=4), 3)
    batch = Batch(torch.rand(3, 3, 16, 16), torch.eye(3))
    weights, loss = list(model.parameters()), saliency_of(model, batch, score, True).loss
    expected = score(model(batch.images), batch.targets).loss
    assert_close(loss, expected)
    assert_close(torch.autograd.grad(3 * loss, weights), torch.autograd.grad(3 * expected, weights))


def test_the_binary_loss_is_averaged_over_classes_too():
    logits = torch.tensor([[0.5, 0.25, 0.25]]).log()
    loss = binary_cross_entropy(logits, torch.eye(3)[:1]).loss
    assert loss.item() == pytest.approx(-(math.log(0.5) + 2 * math.log(0.75)) / 3)
    assert binary_cross_entropy(logits * math.nan, torch.eye(3)[:1]).loss.isnan()
