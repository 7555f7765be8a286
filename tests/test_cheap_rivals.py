"""MoEx and random convolutions, against their papers' definitions."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support import built_part
from torch import nn
from torch.testing import assert_close

from stylebench.core.batch import Batch
from stylebench.models.classifier import Classifier


def test_moex_exchanges_each_positions_moments_and_a_tenth_of_the_label(resources):
    # One position of three channels: means 2 and 10, deviations 1 and 4.
    images = torch.tensor([[1.0, 2, 3], [14, 10, 6]])[:, :, None, None]
    model = Classifier([nn.Identity(), nn.Identity()], nn.Flatten(), 3)
    moex, batch = built_part("moex", {"p": 1}, resources), Batch(images, torch.eye(3)[:2])
    scored = (moex(model, batch, np.random.default_rng(seed)) for seed in range(20))
    swapped = next(one for one in scored if one.targets[0, 1] > 0)
    assert_close(swapped.logits, torch.tensor([[6.0, 10, 14], [3, 2, 1]]), atol=1e-4, rtol=0)
    assert_close(swapped.targets, torch.tensor([[0.9, 0.1, 0], [0.1, 0.9, 0]]))


@pytest.mark.parametrize("mix", [False, True])
def test_random_filters_have_the_papers_sides_and_variance(resources, mix):
    grey = replace(resources, mean_colour=torch.full([3], 0.5), std=torch.full([3], 0.05))
    randconv, rng = built_part("randconv", {"p": 1, "mix": mix}, grey), np.random.default_rng(0)
    impulse = torch.full((1, 3, 9, 9), 0.5)
    impulse[0, 0, 4, 4] += 0.05
    batch = Batch(impulse, torch.ones(1, 1))
    responses = (torch.cat([randconv(batch, rng).images for _ in range(2000)]) - 0.5) / 0.05
    reached = (responses != 0).any(1).sum((1, 2))
    assert set(reached.tolist()) == {1, 9, 25, 49}
    # k² weights of variance 1 / 3k²; and a uniform ratio's mean square is a third.
    energy = responses[:, 1:].square().sum((2, 3)).mean().item()
    assert energy == pytest.approx(1 / 9 if mix else 1 / 3, rel=0.1)
