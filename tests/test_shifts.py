"""The common corruptions, and shape bias."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from support import make_steps, planned, write_classes, write_shard
from torch import nn

from stylebench.data import cue_conflict
from stylebench.data.corrupted import corrupted
from stylebench.errors import StylebenchError
from stylebench.evaluate.shape_bias import cues_followed
from stylebench.metrics.robustness import cue_shares
from stylebench.nn import load_classifier
from stylebench.report.run_result import read_result
from stylebench.sources.corruptions import CORRUPTIONS

pytestmark = pytest.mark.usefixtures("here")


def study(**more):
    given = {"seeds": [0], "model": {"width": 4}, "training": {"epochs": 3, "batch_size": 10}}
    given |= {"data": {"name": "digits"}, "methods": {"baseline": {}}, "evaluate": ["corruptions"]}
    (path := Path("study.yaml")).write_text(json.dumps(given | more))
    return planned(path)


def test_an_images_variants_are_in_order_and_follow_their_seed():
    image = np.random.default_rng(0).integers(256, size=(3, 32, 32), dtype=np.uint8)
    variants = corrupted(image, 1)
    assert (variants.shape, variants.dtype) == ((75, 3, 32, 32), np.uint8)
    by_name = dict(zip(CORRUPTIONS, variants.reshape(15, 5, 3, 32, 32), strict=True))
    # ImageNet-C's contrast keeps this much of each pixel's distance from its channel's mean.
    mean = image.mean((1, 2), keepdims=True)
    for variant, kept in zip(by_name["contrast"], (0.4, 0.3, 0.2, 0.1, 0.05), strict=True):
        assert np.abs(variant - (mean + kept * (image - mean))).max() <= 1
    assert np.array_equal(corrupted(image, 1), variants)
    differs = (corrupted(image, 2) != variants).reshape(15, -1).any(1)
    assert {"gaussian_noise", "impulse_noise", "glass_blur"} <= set(np.array(CORRUPTIONS)[differs])


@pytest.fixture
def cifar_c():
    """100 grey levels as classes, and files in which about half of the images are another's."""
    rng, labels = np.random.default_rng(0), np.arange(100)
    images = np.broadcast_to(2 * labels[:, None, None, None], (100, 32, 32, 3)).astype(np.uint8)
    for split in ("train", "test"):
        write_shard(Path(f"data/{split}.parquet"), images, labels, list(map(str, labels)))
    (folder := Path("data/CIFAR-100-C")).mkdir()
    np.save(folder / "labels.npy", np.tile(labels, 5).astype(np.uint8))
    for name in CORRUPTIONS:
        shown = np.where(rng.random(500) < 0.5, np.tile(labels, 5), rng.integers(100, size=500))
        np.save(folder / f"{name}.npy", images[shown])
    return folder


def test_the_errors_on_the_published_files_are_those_of_a_plain_loop(cifar_c):
    plan = study(data={"name": "cifar100"})
    plan.save(plan.last_started)
    make_steps(plan)
    model, labels = load_classifier(plan.results, "baseline"), np.load(cifar_c / "labels.npy")
    files = (torch.from_numpy(np.load(cifar_c / f"{name}.npy")) for name in CORRUPTIONS)
    predicted = [model(images.permute(0, 3, 1, 2) / 255).argmax(1).numpy() for images in files]
    errors = 100 * (np.stack(predicted) != labels).reshape(15, 5, 100).mean(2)
    assert errors.std() > 0
    expected = {"mce": errors.mean()} | {f"mce_s{s + 1}": errors[:, s].mean() for s in range(5)}
    expected |= {f"ce_{name}": own.mean() for name, own in zip(CORRUPTIONS, errors, strict=True)}
    rows = read_result(plan, plan.runs[0]).rows("corruptions").metrics
    assert {row["metric"]: row["value"] for row in rows} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "fog.npy").unlink(), "lacks fog.npy"),
        (lambda folder: (folder / "fog.npy").write_bytes(b"cut"), "fog.npy is damaged"),
        (lambda folder: np.save(folder / "labels.npy", np.arange(500) % 10), "for 100 classes"),
    ],
)
def test_published_files_that_are_not_whole_are_refused(cifar_c, spoil, message):
    def corrupt():
        plan = study(data={"name": "cifar100"})
        make_steps(plan, [name for name, step in plan.steps.items() if step.kind == "corrupted"])

    spoil(cifar_c)
    with pytest.raises(StylebenchError, match=message):
        corrupt()


def test_corruptions_are_made_only_if_asked_for():
    def kinds(**more):
        return {step.kind for step in study(evaluate=None, **more).steps.values()}

    assert kinds(corruptions={"images": 5}) - kinds() == {"corrupted", "corruptions"}


def test_images_too_small_for_the_library_are_refused():
    write_classes(Path("images"), {"a": 3, "b": 3})
    with pytest.raises(StylebenchError, match=r"need a data\.size of 32"):
        study(data={"folder": "images", "size": 16})


class ByGreyLevel(nn.Module):
    """Gives those chances, by ImageNet class, for images of the grey levels 0, 1 and so on."""

    def __init__(self, *chances):
        super().__init__()
        table = torch.full((len(chances), 1000), 1e-6)
        for row, own in zip(table, chances, strict=True):
            row[list(own)] = torch.tensor(list(own.values()))
        self.logits = nn.Parameter(table.log(), requires_grad=False)

    def forward(self, images):
        return self.logits[(255 * images[:, 0, 0, 0]).round().long()]


def write_conflicts(*names, side=224):
    for level, name in enumerate(names):
        Image.new("RGB", (side, side), (level,) * 3).save(f"{name}.png")
    return Path()


def test_shape_bias_is_the_shapes_share_of_the_decisions_for_either_cue():
    knife, oven, airliner, tabby, goldfish = 499, 766, 404, 281, 1
    cases = {
        "knife1-oven1": {knife: 0.3, goldfish: 0.6},  # shape: other classes are not heard
        "knife2-oven1": {oven: 0.9},  # texture
        "knife3-oven1": {airliner: 0.9},  # neither
        "cat1-oven2": {tabby: 0.6, oven: 0.2},  # texture: a cat is the mean of six classes
        "oven1-oven2": {oven: 0.9},  # no conflict
    }
    conflicts = cue_conflict.read(write_conflicts(*cases)).train
    followed = cues_followed(ByGreyLevel(*cases.values()), conflicts).numpy()
    assert cue_shares(followed) == pytest.approx({"shape_bias": 100 / 3, "either_cue": 75})
    assert cue_shares(followed & False) == {"shape_bias": 50, "either_cue": 0}


@pytest.mark.parametrize(
    ("name", "side", "message"),
    [("holiday", 224, "no cue-conflict images"), ("cat1-oven1", 100, "not of 224 px")],
)
def test_other_images_are_refused(name, side, message):
    with pytest.raises(StylebenchError, match=message):
        cue_conflict.read(write_conflicts(name, side=side))


def test_only_imagenet_has_a_shape_bias():
    with pytest.raises(StylebenchError, match="`shape_bias` is not one of"):
        study(evaluate=["shape_bias"])
