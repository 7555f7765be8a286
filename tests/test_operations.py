"""The batched RandAugment, TrivialAugment and AugMix, against torchvision's for one image."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.stats import chi2_contingency, ks_2samp
from sklearn.datasets import load_sample_image
from support import built_part
from torchvision.transforms import v2

from stylebench.augment import operations
from stylebench.augment.methods import augmix, randaugment, trivialaugment
from stylebench.core.batch import Batch
from stylebench.core.pixels import resample, to_uint8

HEIGHT, WIDTH = 37, 48
POLICIES = {
    "randaugment": (v2.RandAugment(), randaugment, v2.RandAugment._AUGMENTATION_SPACE, "nearest"),
    "augmix": (v2.AugMix(), augmix, v2.AugMix._PARTIAL_AUGMENTATION_SPACE, "bilinear"),
    "trivialaugment": (
        v2.TrivialAugmentWide(),
        SimpleNamespace(space_for=lambda *_: trivialaugment.WIDE, LEVELS=trivialaugment.LEVELS),
        v2.TrivialAugmentWide._AUGMENTATION_SPACE,
        "nearest",
    ),
}


@pytest.fixture(scope="module")
def pictures():
    """A photograph, a dim one, noise, and one flat colour."""
    photo = torch.tensor(load_sample_image("china.jpg")).permute(2, 0, 1)[None]
    photo = resample(photo, (HEIGHT, WIDTH)).contiguous()
    noise = torch.randint(256, photo.shape, generator=torch.Generator().manual_seed(0)).byte()
    return torch.cat([photo, photo // 3 + 20, noise, torch.full_like(photo, 77)])


@pytest.mark.parametrize(
    ("policy", "name"), [(policy, name) for policy in POLICIES for name in POLICIES[policy][2]]
)
def test_an_operation_is_torchvisions_at_every_magnitude(policy, name, pictures):
    theirs, ours, their_space, interpolation = POLICIES[policy]
    space, (levels_of, is_signed) = ours.space_for(HEIGHT, WIDTH), their_space[name]
    assert list(space) == list(their_space)
    levels = levels_of(ours.LEVELS, HEIGHT, WIDTH)
    assert space[name].tolist() == ([0] * ours.LEVELS if levels is None else levels.tolist())
    magnitudes = np.concatenate([space[name], -space[name][: is_signed * ours.LEVELS]])
    expected = torch.cat(
        [
            theirs._apply_image_or_video_transform(
                pictures, name, float(magnitude), theirs.interpolation, theirs._fill
            )
            for magnitude in magnitudes
        ]
    )
    images, magnitudes = pictures.repeat(len(magnitudes), 1, 1, 1), magnitudes.repeat(len(pictures))
    operations.apply_(images, space, np.full(len(images), name), magnitudes, interpolation)
    error = (images.int() - expected).abs()
    if name not in operations.WARPS + operations.BLENDS:
        assert error.max() == 0
    elif interpolation == "nearest" and name in operations.WARPS:
        assert (error > 0).float().mean() < 0.01  # a position midway between two pixels
    else:
        assert error.max() <= 1
        assert error.float().mean() < 0.02


def test_each_image_of_a_batch_gets_its_own_operation(pictures):
    space = randaugment.space_for(HEIGHT, WIDTH)
    names, magnitudes = operations.draw(space, np.arange(120) % 31, np.random.default_rng(0))
    together = pictures.repeat(30, 1, 1, 1)
    alone = together.clone()
    operations.apply_(together, space, names, magnitudes, "nearest")
    for row in (slice(n, n + 1) for n in range(120)):
        operations.apply_(alone[row], space, names[row], magnitudes[row], "nearest")
    assert set(names) == set(space)
    assert torch.equal(together, alone)


def test_randaugment_draws_each_picture_as_often_as_torchvision(pictures, resources):
    images = pictures[0].expand(3000, -1, -1, -1)
    ours = built_part("randaugment", {"magnitude": 9}, resources)
    drawn = to_uint8(ours(Batch(images / 255, None), np.random.default_rng(0)).images)
    expected = torch.stack(list(map(v2.RandAugment(1, 9), images)))
    # Nine operations in two directions, and five without one.
    kinds = expected.unique(dim=0).flatten(1).float()
    assert len(kinds) == 23
    ours, theirs = (
        Counter(torch.cdist(x.flatten(1).float(), kinds).argmin(1).tolist())
        for x in (drawn, expected)
    )
    assert chi2_contingency([[ours[k], theirs[k]] for k in range(23)]).pvalue > 0.01


@pytest.mark.parametrize("severity", [1, 10])
def test_augmix_distorts_by_torchvisions_distribution(pictures, severity):
    images = pictures[1].expand(1500, -1, -1, -1)
    ours = augmix.augmix(images, severity, np.random.default_rng(0)).float()
    theirs = torch.stack(list(map(v2.AugMix(severity, all_ops=False), images))).float()
    for measure in (
        lambda x: x.mean((1, 2, 3)),
        lambda x: x.std((1, 2, 3)),
        lambda x: (x - images).abs().mean((1, 2, 3)),
        lambda x: x[:, 0, 0, -1],
    ):
        assert ks_2samp(measure(ours), measure(theirs)).pvalue > 0.005
