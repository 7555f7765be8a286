from pathlib import Path

import numpy as np
import pytest
import torch

from stylebench.data import digits
from stylebench.data.dataset import Dataset, Split
from stylebench.errors import StylebenchError
from stylebench.sources.catalogue import EXTENTS


@pytest.fixture(scope="module")
def painted():
    return digits.read(Path())


def test_digits_have_the_extent_that_settings_are_checked_against(painted):
    extent = EXTENTS["digits"]
    assert painted.train.labels.bincount().tolist() == [extent.train_per_class] * extent.classes
    assert list(painted.tests) == ["test", "conflict"]
    for images, labels in painted.tests.values():
        assert images.shape == (1797 - 1200, 3, extent.side, extent.side)
        assert labels.bincount().min() == extent.test_per_class


def test_digits_are_the_same_every_time(painted):
    assert torch.equal(digits.read(Path()).train.images, painted.train.images)


@pytest.mark.parametrize(("share", "count"), [(0.95, 114), (0, 0)])
def test_that_share_of_every_class_wears_its_own_look(share, count):
    labels = torch.arange(1200) % 10
    worn = digits.choose_looks(labels, share, np.random.default_rng(0))
    assert labels[worn == labels].bincount(minlength=10).tolist() == [count] * 10


def test_colour_alone_predicts_the_test_split_and_misleads_on_conflict(painted):
    def palette(split):
        return split.images.flatten(2).float().quantile(torch.tensor([0.2, 0.5, 0.9]), 2)

    def by_nearest_palette(split):
        unknown, known = (palette(s).transpose(0, 1).flatten(1) for s in (split, painted.train))
        guesses = painted.train.labels[torch.cdist(unknown, known).argmin(1)]
        return (guesses == split.labels).float().mean()

    assert by_nearest_palette(painted.tests["test"]) > 0.85
    assert by_nearest_palette(painted.tests["conflict"]) < 0.05


def test_a_subset_takes_the_first_of_each_class_in_every_split(tmp_path):
    split = Split(torch.arange(7).byte().view(7, 1, 1, 1), torch.tensor([1, 1, 1, 0, 1, 0, 0]))
    data = Dataset(["a", "b"], split, {"z": split, "extra": split})
    data.subset(2, 1).save(tmp_path / "data")
    subset = Dataset.load(tmp_path / "data")
    assert subset.train.images.flatten().tolist() == [0, 1, 3, 5]
    assert [(n, s.labels.tolist()) for n, s in subset.tests.items()] == [
        ("z", [1, 0]),
        ("extra", [1, 0]),
    ]
    with pytest.raises(StylebenchError, match="4 images a class are asked for, but one has 3"):
        data.subset(4, None)


def test_colour_moments():
    images = torch.tensor([[0, 51, 0], [255, 51, 102]]).byte().view(2, 3, 1, 1)
    mean, std = Dataset([], Split(images, torch.zeros(2)), {}).colour_moments()
    assert mean.tolist() == pytest.approx([0.5, 0.2, 0.2])
    assert std.tolist() == pytest.approx([0.5, 0, 0.2], abs=1e-6)
