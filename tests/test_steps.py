"""Single steps, on inputs whose right results are known."""

import json
from importlib import import_module
from pathlib import Path

import pytest
import torch
from support import CPU, TINY, make_steps, planned, write_imagenet
from torch import nn
from torch.testing import assert_close

from stylebench.core import storage
from stylebench.core.checkpoints import Checkpoints
from stylebench.core.pixels import to_float, to_uint8
from stylebench.data.dataset import Dataset, Split
from stylebench.evaluate.predict import predict
from stylebench.models.classifier import (
    Classifier,
    build_classifier,
    load_classifier,
    save_classifier,
)
from stylebench.plan.plan import Plan
from stylebench.report.figures.attention import heat_maps
from stylebench.report.scores import Scores
from stylebench.spec.declarations import Measure
from stylebench.spec.methods import Method
from stylebench.spec.training import ModelSettings
from stylebench.steps.job import Job
from stylebench.steps.train import prepare
from stylebench.store.layout import folder_of, result_of
from stylebench.style.stylizer import Stylizer
from stylebench.style.vgg import Encoder, build_decoder

pytestmark = pytest.mark.usefixtures("here")

NETWORK = ModelSettings(width=4)


def split(count, side=16):
    return Split(torch.randint(256, (count, 3, side, side)).byte(), torch.arange(count) % 5)


def job(output, inputs, places=None, **settings):
    paths = {name: Path(path) for name, path in inputs.items()}
    return Job(settings, paths, Path(output), CPU, places or {}, Checkpoints(Path()))


def run(kind, inputs, output=None, **settings):
    import_module(f"stylebench.steps.{kind}").run(job(output or kind, inputs, **settings))


@pytest.fixture
def data():
    data = Dataset(list("abcde"), split(40), {"test": split(6)})
    data.save(Path("data"))
    return data


@pytest.fixture
def model():
    model = build_classifier(NETWORK, 5)
    save_classifier(Path("model"), model.state_dict(), NETWORK, 5)
    return model


@pytest.fixture
def in_each_style(resources, stylizer):
    """(5, N, 3, H, W): images in the style of the bank's one image of each class."""
    bank = to_float(storage.load(resources.files["bank"], "bank").tensors["images"])
    return lambda images: torch.stack(
        [to_uint8(stylizer(to_float(images), stylizer.style_of(one[None]))) for one in bank]
    )


def test_round_k_takes_class_k_mod_5_and_fusion_stores_the_logits_of_those_copies(
    data, model, resources, in_each_style
):
    inputs = {
        "data": "data",
        "stylizer": resources.files["stylizer"],
        "bank0": resources.files["bank"],
    }
    run("stylised", inputs, rounds=7, by_class=True, seed=0)
    copies = storage.load(Path("test-0000.safetensors"), "copies").tensors["copies"]
    expected = in_each_style(data.tests["test"].images)[[0, 1, 2, 3, 4, 0, 1]]
    assert_close(copies.int(), expected.int(), atol=1, rtol=0)
    inputs = {"data": "data", "train": "model", "stylised": "stylised"}
    run("fusion", inputs, epochs=["last"], precision="float32")
    logits = storage.load(Path("fusion"), "fusion").tensors["last/test"]
    assert_close(logits, torch.stack([predict(model, images) for images in copies]))


def test_the_control_flips_each_image_anew_in_each_round(data, model):
    given = {"epochs": ["last"], "rounds": 4, "seed": 0, "crop_padding": 0, "flip": True}
    run("tta", {"data": "data", "train": "model"}, precision="float32", **given)
    logits, images = (
        storage.load(Path("tta"), "fusion").tensors["last/test"],
        data.tests["test"].images,
    )
    views = torch.stack([predict(model, images), predict(model, images.flip(3))])
    error, flipped = (logits - views[:, None]).abs().amax(3).min(0)
    assert error.max() < 1e-6
    assert len(flipped.unique(dim=0)) > 1 < len(flipped.unique(dim=1).T)


def training_job(resources, *parts):
    settings = {"model": {"width": 4}, "training": {"epochs": 1, "crop_padding": 0, "flip": False}}
    return job(
        "train", resources.files, **Method.model_validate(dict(parts)).resolved, seed=0, **settings
    )


def test_offline_stda_stylises_a_share_once_and_then_no_more(data, resources, in_each_style):
    training, (images, labels) = prepare(training_job(resources, ("stda", {"offline": True})), data)
    changed = (images != data.train.images).flatten(1).any(1)
    assert 5 <= changed.sum() <= 20  # 12 of 40 are expected
    error = (in_each_style(data.train.images).int() - images).abs().amax((2, 3, 4)).amin(0)
    assert error[changed].max() <= 1
    assert torch.equal(labels, data.train.labels)
    assert list(training.transforms) == ["crop_flip"]


def test_training_images_that_are_stored_larger_are_cropped_to_the_test_size(resources):
    data, shapes = Dataset(list("abcde"), split(4, side=20), {"test": split(4)}), []
    training, images = prepare(training_job(resources), data)
    training.task.model.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
    training.run(images, lambda: {"test": 0})
    assert shapes == [(4, 3, 16, 16)]


def test_grad_cam_lights_up_the_channel_of_the_asked_class():
    images = torch.zeros(2, 3, 2, 2)
    images[:, 0, 0, 0], images[:, 0, 0, 1], images[:, 2, 1, 1] = 0.8, 0.4, 0.3
    # Each class's logit is the mean of one colour.
    model = Classifier([nn.ReLU()], nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()), 3)
    assert_close(
        heat_maps(model, images, [0, 2]), torch.tensor([[[1, 0.5], [0, 0]], [[0, 0], [0, 1]]])
    )


def test_the_published_files_become_a_matching_pair():
    networks = {"encoder": Encoder("vgg19"), "decoder": build_decoder("vgg19", "relu4_1")}
    for part, network in networks.items():
        layers = (layer for layer in network.modules() if isinstance(layer, nn.Conv2d))
        torch.save(nn.Sequential(*layers).state_dict(), f"{part}.pth")
        run("adain", {"encoder": "encoder"}, output=part, places={part: Path(f"{part}.pth")})
    pair = Stylizer.from_pair(Path("encoder"), Path("decoder"), None, "float32")
    for part, network in networks.items():
        assert_close(getattr(pair, part).state_dict(), network.state_dict())


def test_a_styled_test_is_the_plain_accuracy_of_one_stylised_copy():
    banks = [{"size": 2}, {"source": "out_of_data", "size": 3}]
    rows = {"B": {"method": "baseline"}}
    plan = planned(
        TINY,
        seeds=[0],
        style={"out_of_data": ["tiles"]},
        styled_tests={"both": banks},
        tables={
            "t": {"title": "T", "columns": {"S": {"metric": "styled_both_top1"}}, "rows": rows}
        },
    )
    steps = plan.runs[0].steps
    make_steps(plan, [steps["styled_both"], steps["clean"]])
    stylised = plan.steps[plan.steps[steps["styled_both"]].inputs["stylised"]]
    labels = [plan.steps[stylised.inputs[name]].label for name in ("bank0", "bank1")]
    assert labels == ["digits-random2-seed0", "tiles-random3-seed0"]
    (copy,) = storage.load(folder_of(stylised.id) / "test-0000.safetensors", "copies").tensors[
        "copies"
    ]
    truth = Dataset.load(result_of(stylised.inputs["data"])).tests["test"].labels
    right = predict(load_classifier(result_of(steps["train"]), CPU), copy).argmax(1) == truth
    measured = Scores(plan).outcomes(Measure(method="baseline", metric="styled_both_top1")).mean()
    assert measured[0] == pytest.approx(100 * right.float().mean().item())


def test_imagenet_goes_from_class_folders_to_metrics():
    write_imagenet(Path("data/imagenet"), train=12)
    phases = {"all": {"until": 1, "stored": 160, "crop": 32, "batch_size": 6}}
    plan = planned(
        TINY,
        seeds=[0],
        data={"name": "imagenet", "test_per_class": None},
        training={"epochs": 6, "phases": phases, "crop_padding": 0},
    )
    steps = plan.runs[0].steps
    make_steps(plan, [steps["clean"], steps["fgsm"]])
    for metric in ("top1", "fgsm_top1_eps0"):
        assert Scores(plan).outcomes(Measure(method="baseline", metric=metric)).mean()[0] == 100


def test_the_default_bank_takes_all_of_fewer_than_100_images(here):
    given = {"seeds": [0], "data": {"name": "digits", "train_per_class": 6}}
    given |= {"training": {"epochs": 1}, "methods": {"baseline": {}, "stda": {"stda": {}}}}
    (here / "few.yaml").write_text(json.dumps(given))
    plan = planned("few.yaml")
    bank = plan.steps[plan.runs[-1].train].inputs["bank"]
    make_steps(Plan.load(plan.save(plan.snapshot)), [bank])
    assert sorted(storage.load(result_of(bank), "bank").tensors["rows"].tolist()) == [*range(60)]
