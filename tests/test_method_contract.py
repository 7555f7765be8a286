"""What every method must do. A part added to `augment/methods/` is tested here unasked."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support import Dispatched, built_part
from torch.overrides import TorchFunctionMode

from stylebench.augment.pipeline import Pipeline, build_parts
from stylebench.core import hardware
from stylebench.core.batch import Batch
from stylebench.core.checkpoints import Checkpoints
from stylebench.core.crop_flip import CropFlip
from stylebench.core.streams import seeded_weights
from stylebench.models.classifier import build_classifier
from stylebench.spec.methods import Method
from stylebench.spec.parts import BUILT_IN
from stylebench.spec.training import ModelSettings, TrainingSettings
from stylebench.train.batches import Shard
from stylebench.train.loop import Task, Training, plain

PARTS = list(BUILT_IN)
OBJECTIVES = [name for name in PARTS if Method(**{name: {}}).objectives]
SINGLE = [name for name in PARTS if name not in OBJECTIVES]
COMPOSED = [f"stda+{name}" for name in SINGLE if name != "stda"] + ["+".join(SINGLE)]


@pytest.fixture(scope="module", params=["baseline", *SINGLE, *COMPOSED])
def method(request, resources):
    # The crop stands alone: ahead of a transform, its copy would hide a mutated input.
    if request.param == "baseline":
        return lambda batch, seed: CropFlip(2, flip=True)(batch, np.random.default_rng(seed))
    transforms = build_parts({name: {"p": 1} for name in request.param.split("+")}, resources)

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
        before = [tensor.clone() for tensor in batch[:2]]
        images, targets, _ = method(batch, seed)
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
    assert all(map(torch.equal, first[:2], again))
    assert not torch.equal(first.images, other.images)


@pytest.mark.parametrize("name", SINGLE)
@pytest.mark.parametrize("p", [0, 0.3, 1])
def test_p_is_how_often_a_transform_acts(name, p, resources):
    transform = built_part(name, {"p": p}, resources)
    batch, rng = random_batch(8), np.random.default_rng(0)
    changed = [(transform(batch, rng).images != batch.images).flatten(1).any(1) for _ in range(80)]
    # An image that is its own partner, or an empty box, may leave it as it was.
    assert 0.6 * p <= torch.cat(changed).float().mean() <= 1.4 * p


@pytest.mark.parametrize("name", SINGLE + OBJECTIVES)
def test_a_part_reads_only_the_steps_that_it_declares(name, resources):
    needs = Method.model_validate({name: {}}).needs
    declared = {kind: resources.files[kind] for kind in needs}
    narrowed = replace(resources, files=declared)
    assert callable(built_part(name, {}, narrowed))


def test_stda_comes_before_the_crop_and_mixing_after_it(resources):
    method = Method.model_validate({"cutmix": {}, "cutout": {}, "stda": {}})
    order = list(Pipeline.build(method.resolved, resources, CropFlip(2, flip=True)).transforms)
    assert order == ["stda", "crop_flip", "cutout", "cutmix"]


def score(name, batch, seed, resources, p=1):
    with seeded_weights(0):
        model = build_classifier(ModelSettings(width=4), 5)
        objective = built_part(name, {"p": p}, resources)
    return model, objective(model, batch, np.random.default_rng(seed))


@pytest.mark.parametrize("name", OBJECTIVES)
@pytest.mark.parametrize("count", [1, 3, 8])
@pytest.mark.parametrize("p", [0, 1])
def test_an_objective_trains_every_weight_and_leaves_its_input_alone(name, count, p, resources):
    for seed in range(3):
        batch = random_batch(count, 32, 32)
        before = [tensor.clone() for tensor in batch[:2]]
        model, (loss, logits, targets) = score(name, batch, seed, resources, p)
        assert all(weight.grad is None for weight in model.parameters())
        loss.backward()
        assert all(map(torch.equal, batch, before))
        assert model.training
        assert all(w.grad.isfinite().all() and w.grad.any() for w in model.parameters())
        assert logits.shape == targets.shape == (count, 5)
        assert targets.min() >= 0
        torch.testing.assert_close(targets.sum(1), torch.ones(count))


@pytest.mark.parametrize("name", OBJECTIVES)
def test_an_objectives_randomness_comes_from_the_given_stream_alone(name, resources):
    batch = random_batch(6, 32, 32)
    first, again = (
        [score(name, batch, n, resources)[1].loss.item() for n in range(5)] for _ in "12"
    )
    assert first == again
    assert len(set(first)) > 1


def operators_of_a_step(name, count, resources):
    part, model = built_part(name, {"p": 1}, resources), build_classifier(ModelSettings(width=4), 5)
    transforms = {"crop_flip": CropFlip(2, flip=True)} | ({name: part} if name in SINGLE else {})
    task = Task(model, part if name in OBJECTIVES else plain)
    training = Training(task, transforms, TrainingSettings(epochs=1), 5, 0, Checkpoints(Path()))
    images, rows = torch.randint(256, (count, 3, 16, 16)).byte(), torch.arange(count)
    with Dispatched() as dispatched, HostReads() as reads:
        training.take_step(Shard(images, rows % 5, rows, count, count), 0.01)
    return Counter(operator for operator, _ in dispatched.calls), reads.seen


class HostReads(TorchFunctionMode):
    """Notes each call that would wait for a GPU."""

    WAITS = frozenset(
        ["item", "tolist", "numpy", "cpu", "nonzero", "__bool__", "__int__", "__float__"]
    )

    def __init__(self):
        super().__init__()
        self.seen = Counter()

    def __torch_function__(self, function, types, arguments=(), options=None):
        self.seen.update({function.__name__} & self.WAITS)
        return function(*arguments, **(options or {}))


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize("name", PARTS)
def test_a_step_reads_nothing_back_and_its_operators_do_not_grow_with_the_batch(
    name, resources, monkeypatch
):
    monkeypatch.setattr("stylebench.augment.methods.puzzlemix.GRIDS", (4,))
    monkeypatch.setattr("stylebench.core.hardware.CPU_PIXELS", hardware.GPU_PIXELS)
    operators_of_a_step(name, 2, resources)  # what is made once and kept
    # Enough for each of RandAugment's operations to be drawn.
    (few, few_reads), (many, reads) = (operators_of_a_step(name, n, resources) for n in (100, 400))
    if name != "puzzlemix":
        assert (many, reads) == (few, {})
        return
    # It reads its costs for SciPy's one cut, and matches patches in rounds until all have a place.
    more_rounds = reads.pop("__bool__") - few_reads["__bool__"]
    assert reads == {"cpu": 1, "numpy": 1}
    assert more_rounds <= 2
    assert many.total() - few.total() in {more_rounds * n for n in range(20)}
