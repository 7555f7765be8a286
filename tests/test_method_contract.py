"""What every method must do. A transform that is added to `Method` is tested here unasked."""

import numpy as np
import pytest
import torch

from stylebench.augment.crop_flip import CropFlip
from stylebench.augment.pipeline import build_transforms, with_crop_flip
from stylebench.core.batch import Batch
from stylebench.spec.methods import Method

SINGLE = list(Method.model_fields)
COMPOSED = [f"stda+{name}" for name in SINGLE if name != "stda"] + ["+".join(SINGLE)]


@pytest.fixture(scope="module", params=["baseline", *SINGLE, *COMPOSED])
def method(request, resources):
    # The crop stands alone: ahead of a transform, its copy would hide a mutated input.
    if request.param == "baseline":
        return lambda batch, seed: CropFlip(2, flip=True)(batch, np.random.default_rng(seed))
    transforms = build_transforms({name: {"p": 1} for name in request.param.split("+")}, resources)

    def apply(batch, seed):
        rng = np.random.default_rng(seed)
        for transform in transforms.values():
            batch = transform(batch, rng)
        return batch

    return apply


def random_batch(count, height=16, width=16):
    return Batch(torch.rand(count, 3, height, width), torch.eye(5)[torch.arange(count) % 5])


@pytest.mark.parametrize("shape", [(1, 16, 16), (3, 16, 16), (8, 16, 16), (3, 17, 23)], ids=str)
def test_gives_a_valid_batch_and_leaves_its_input_alone(method, shape):
    for seed in range(3):
        batch = random_batch(*shape)
        before = [tensor.clone() for tensor in batch]
        images, targets = method(batch, seed)
        assert all(map(torch.equal, batch, before))
        assert (images.shape, targets.shape) == (batch.images.shape, batch.targets.shape)
        assert images.dtype == targets.dtype == torch.float32
        assert not images.requires_grad
        assert 0 <= images.min() <= images.max() <= 1
        assert targets.min() >= 0
        torch.testing.assert_close(targets.sum(1), torch.ones(len(targets)))


def test_randomness_comes_from_the_given_stream_alone(method):
    batch = random_batch(6)
    first, again, other = method(batch, 1), method(batch, 1), method(batch, 2)
    assert all(map(torch.equal, first, again))
    assert not torch.equal(first.images, other.images)


@pytest.mark.parametrize("name", SINGLE)
@pytest.mark.parametrize("p", [0, 0.3, 1])
def test_p_is_how_often_a_transform_acts(name, p, resources):
    transform = build_transforms({name: {"p": p}}, resources)[name]
    batch, rng = random_batch(8), np.random.default_rng(0)
    changed = [(transform(batch, rng).images != batch.images).flatten(1).any(1) for _ in range(80)]
    # An image that is its own partner, or an empty box, may leave it as it was.
    assert 0.6 * p <= torch.cat(changed).float().mean() <= 1.4 * p


@pytest.mark.parametrize("name", SINGLE)
def test_a_transform_reads_only_the_steps_that_it_declares(name, resources):
    needs = Method.model_validate({name: {}}).transforms[name].needs
    declared = {kind: resources.files[kind] for kind in needs}
    narrowed = type(resources)(resources.device, resources.mean_colour, declared)
    assert callable(build_transforms({name: {}}, narrowed)[name])


def test_stda_comes_before_the_crop_and_mixing_after_it(resources):
    method = Method.model_validate({"cutmix": {}, "cutout": {}, "stda": {}})
    transforms = build_transforms({name: {} for name in method.transforms}, resources)
    order = list(with_crop_flip(transforms, CropFlip(2, flip=True)))
    assert order == ["stda", "crop_flip", "cutout", "cutmix"]
