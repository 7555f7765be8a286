"""STDA's content features, kept from one draw of an image to the next."""

import copy
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from support import CPU, TINY, assert_same_weights, make_steps, planned

from stylebench.augment.pipeline import Pipeline
from stylebench.core import fast_path, hardware, storage
from stylebench.core.batch import Batch
from stylebench.core.crop_flip import CropFlip
from stylebench.core.pixels import resample, to_float
from stylebench.core.streams import stream
from stylebench.errors import Interrupted
from stylebench.runner.execute import execute_step
from stylebench.spec.methods import Method
from stylebench.store.layout import folder_of, result_of
from stylebench.style.quality import psnr
from stylebench.style.vgg import Encoder

pytestmark = pytest.mark.usefixtures("here")

COUNT = 70  # more than are encoded at a time


@pytest.fixture
def images():
    return resample(torch.randint(256, (COUNT, 3, 5, 5)).byte(), (16, 16))


@pytest.fixture
def encoded(monkeypatch):
    """The number of images in each pass through an encoder."""
    counts, forward = [], Encoder.forward

    def counted(self, images, *more):
        counts.append(len(images))
        return forward(self, images, *more)

    monkeypatch.setattr(Encoder, "forward", counted)
    return counts


def epochs_of(method, resources, images, encoded, epochs=3, is_told=True):
    """Returns what the method makes of all the images in each epoch."""
    resolved, told = Method.model_validate(method).resolved, images if is_told else None
    transforms = Pipeline.build(resolved, resources, CropFlip(2, True), told, epochs).transforms
    encoded.clear()  # of the bank
    made = []
    for epoch in range(epochs):
        rows = torch.as_tensor(stream(0, "order", epoch).permutation(COUNT))
        batch = Batch(to_float(images[rows]), torch.eye(5)[rows % 5], rows)
        for name, transform in transforms.items():
            batch = transform(batch, stream(0, name, epoch))
        made.append(batch.images)
    return torch.cat(made)


@pytest.mark.parametrize(
    ("precision", "has_bfloat16"), [("float32", False), ("mixed", False), ("mixed", True)]
)
def test_each_image_is_encoded_once_and_comes_out_within_50_db(
    stylizer, resources, images, encoded, monkeypatch, precision, has_bfloat16
):
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: has_bfloat16)
    own = copy.deepcopy(stylizer)
    own.precision = precision
    own.decoder[-1].weight /= 20  # so that few pixels are clamped
    own.decoder[-1].bias.fill_(0.5)
    own.save(Path("stylizer"))
    resources = replace(resources, files=resources.files | {"stylizer": Path("stylizer")})
    expected = epochs_of({"stda": {"p": 1}}, resources, images, encoded, is_told=False)
    assert sum(encoded) == 3 * COUNT
    assert psnr(epochs_of({"stda": {"p": 1}}, resources, images, encoded), expected) > 50
    assert sum(encoded) == COUNT


def test_features_that_exceed_their_share_of_memory_are_not_kept(
    resources, images, encoded, monkeypatch
):
    needed = COUNT * 128 * 8 * 8 * 4  # relu2_1 in float32
    for room, count in {needed: COUNT, needed - 1: 64 + 3 * COUNT}.items():
        monkeypatch.setattr("stylebench.style.kept_content.cache_bytes", lambda _, r=room: r)
        epochs_of({"stda": {"p": 1}}, resources, images, encoded)
        assert sum(encoded) == count


@pytest.mark.parametrize(
    ("gigabytes", "cores", "share"), [(16, 16, 1e9), (12, 4, 1.5e9), (512, 4, 2e9)]
)
def test_a_jobs_share_follows_the_memory_and_the_cores(monkeypatch, gigabytes, cores, share):
    pages = {"SC_PHYS_PAGES": gigabytes * 1e9 / 4096, "SC_PAGE_SIZE": 4096}
    monkeypatch.setattr("os.sysconf", pages.__getitem__)
    monkeypatch.setattr("os.cpu_count", lambda: cores)
    assert hardware.cache_bytes(CPU) == share


def test_a_run_that_draws_an_image_less_than_once_encodes_only_those(resources, images, encoded):
    epochs_of({"stda": {"p": 0.1}}, resources, images, encoded)
    assert 0 < sum(encoded) < COUNT


@pytest.mark.parametrize("other", ["stylecutmix", "inverted.py"])
def test_images_that_were_altered_are_encoded_as_they_are(resources, images, encoded, other):
    """StyleCutMix comes after the crop, and this file of a user's before STDA."""
    Path("inverted.py").write_text(
        'PART_INFO = {"order": -20}\n'
        "def transform(b, rng, p=1): return b._replace(images=1 - b.images)"
    )
    resources = replace(resources, files=resources.files | {"inverted.py": Path("inverted.py")})
    method = {"stda": {"p": 0.5}, other: {"p": 1}}
    expected = epochs_of(method, resources, images, encoded, is_told=False)
    assert psnr(epochs_of(method, resources, images, encoded), expected) > 50


@pytest.mark.usefixtures("repeatable")
def test_a_compiled_run_that_resumes_at_an_eager_step_still_encodes_compiled(stylizer, images):
    with fast_path.using(fast_path.FastPath(compiles=True)) as path:
        kept = stylizer.keeping(images[:4])
        with fast_path.eagerly():
            kept.content_of(to_float(images[:1]), torch.arange(1))
    assert path.notes == {"the stylizer": "compiled"}


def test_a_resumed_run_ends_with_the_same_weights(caplog):
    caplog.set_level("INFO", "stylebench")
    plan = planned(TINY, seeds=[0], training={"epochs": 3}, methods={"s": {"stda": {"p": 0.5}}})
    make_steps(plan, [train := plan.runs[-1].train])
    whole = storage.load(result_of(train), "classifier").tensors
    folder_of(train).rename("whole")
    with pytest.raises(Interrupted):
        execute_step(plan, plan.steps[train], deadline=0)
    make_steps(plan, [train])
    assert_same_weights(storage.load(result_of(train), "classifier").tensors, whole)
    assert caplog.text.count("content features: kept") == 3
