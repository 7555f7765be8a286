"""Pretrained timm networks, their stages, and the settings that fine-tuning asks for."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from support import CPU, TINY, assert_same_weights, built_part, make_steps, planned
from torch import nn
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from stylebench.augment.resized_crop import ResizedCropFlip
from stylebench.core.batch import Batch
from stylebench.core.checkpoints import Checkpoints
from stylebench.core.streams import seeded_weights
from stylebench.data.dataset import Split
from stylebench.errors import Interrupted, StylebenchError
from stylebench.models.classifier import build_classifier, load_classifier
from stylebench.plan.downloads import repositories_of
from stylebench.report.captions import standard_caption
from stylebench.report.figures.attention import heat_maps
from stylebench.spec.training import ModelSettings, TrainingSettings
from stylebench.store.layout import folder_of, result_of
from stylebench.train.loop import Task, Training, build_optimiser

pytestmark = pytest.mark.usefixtures("here")

TAGGED = "timm/test_resnet.r160_in1k"  # its mean and deviation are 0.5


def study(training=(), **model):
    given = {"epochs": 1, "learning_rate": 1e-12, **dict(training)}
    return planned(TINY, seeds=[0], model={"name": TAGGED, "width": None} | model, training=given)


def test_a_run_starts_from_the_weights_and_their_normalisation_and_loads_without_them():
    source = timm.create_model("test_resnet")
    save_file(source.state_dict(), "own.safetensors")
    plan = study({"least_area": 0.5, "optimiser": "adamw"}, weights="own.safetensors")
    train = plan.runs[0].train
    make_steps(plan, [train])
    assert "fine-tuned from the file own.safetensors" in standard_caption(plan)
    Path("own.safetensors").unlink()
    shutil.rmtree(folder_of(plan.steps[train].inputs["pretrained"]))
    model = load_classifier(result_of(train), CPU)
    trained = model.state_dict()
    for name, weight in source.named_parameters():
        if not name.startswith("fc."):
            assert_close(trained[f"stages.0.{name}"], weight.detach())
    assert trained["stages.0.fc.bias"].shape == (10,)
    assert model.mean.tolist() == model.std.tolist() == [0.5] * 3


@pytest.mark.parametrize(
    ("model", "is_pretrained"),
    [({}, True), ({"pretrained": False}, False), ({"name": "timm/test_resnet"}, False)],
)
def test_a_tag_decides_the_download_and_the_caption(model, is_pretrained):
    plan = study(**model)
    assert (TAGGED in repositories_of(plan.steps.values())) == is_pretrained
    assert ("fine-tuned" if is_pretrained else "from scratch") in standard_caption(plan)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"name": "timm/resnet18", "pretrained": True}, "needs a weights tag"),
        ({"name": "quicknet", "pretrained": True}, "has no setting pretrained"),
        ({"weights": "absent.pth"}, "there is no file absent.pth"),
        ({"weights": "other.pth"}, "does not have the layers of timm's `test_resnet"),
        ({"name": "timm/resnet18.a9"}, "no weights `resnet18.a9`; it has resnet18.a1_in1k"),
    ],
)
def test_weights_that_cannot_be_meant_are_refused(model, message):
    def train():
        plan = study(**model)
        make_steps(plan, [plan.runs[0].train])

    torch.save({"conv1.weight": torch.zeros(1)}, "other.pth")
    with pytest.raises(StylebenchError, match=message):
        train()


@pytest.mark.parametrize(
    "name",
    ["resnet18", "test_convnext", "test_efficientnet", "mobilenetv3_small_050", "regnety_002"],
)
def test_the_stages_and_head_are_timms_own_network(name):
    model = build_classifier(ModelSettings(name=f"timm/{name}"), 7).eval()
    whole, images = timm.create_model(name, num_classes=7).eval(), torch.rand(2, 3, 64, 64)
    whole.load_state_dict({k[9:]: v for k, v in model.state_dict().items() if "stages.0." in k})
    assert len(model.stages) > 2
    assert torch.equal(model(images), whole(images))
    assert torch.equal(model.head(nn.Sequential(*model.stem_and_stages())(images)), whole(images))
    assert heat_maps(model, images, [0, 1]).shape == (2, 64, 64)


LAYERS = [(64, 16), (128, 8), (256, 4), (512, 2)]  # channels and side after each, from 64 px


@pytest.mark.parametrize(
    ("name", "sites"),
    [
        ("mixstyle", LAYERS[:3]),
        ("efdmix", LAYERS[:3]),
        ("dsu", [(64, 32), (64, 16), *LAYERS]),
        ("moex", [(64, 16)]),
    ],
)
def test_methods_act_where_their_papers_put_them_in_a_resnet(name, sites, resources, monkeypatch):
    seen = []

    def watch(features, *_):
        seen.append(features.shape[1:3])
        return features

    monkeypatch.setattr(f"stylebench.augment.methods.{name}.{name}", watch)
    model = build_classifier(ModelSettings(name="timm/resnet18"), 2)
    batch = Batch(torch.rand(2, 3, 64, 64), torch.eye(2))
    built_part(name, {"p": 1}, resources)(model, batch, np.random.default_rng(0))
    assert seen == sites


def test_a_method_on_hidden_features_refuses_a_transformer(resources):
    model = build_classifier(ModelSettings(name="timm/test_vit"), 2)
    with pytest.raises(StylebenchError, match="mixstyle acts between a network's stages"):
        built_part("mixstyle", {}, replace(resources, channels=model.channels))


def test_adamw_decays_apart_from_the_gradient_and_has_its_own_rate():
    layer = nn.Linear(1, 1, bias=False)
    layer.weight.data.fill_(1)
    layer.weight.grad = torch.zeros(1, 1)
    settings = TrainingSettings(epochs=1, optimiser="adamw", weight_decay=0.5)
    optimiser = build_optimiser(layer, settings)
    optimiser.param_groups[0]["lr"] = 0.1
    optimiser.step()
    assert (layer.weight.item(), settings.learning_rate) == pytest.approx((0.95, 1e-3))


@pytest.fixture
def data():
    return Split(torch.randint(256, (12, 3, 8, 8)).byte(), torch.arange(12) % 3)


def start(deadline=float("inf"), **settings):
    with seeded_weights(0):
        task = Task(build_classifier(ModelSettings(width=4), 3))
    given = TrainingSettings(precision="float32", **settings)
    return Training(task, {}, given, 3, 0, Checkpoints(Path(), deadline=deadline))


def test_smoothing_gives_torchs_loss_and_leaves_the_training_accuracy_alone(data):
    training = start(epochs=1, label_smoothing=0.3)
    logits = training.task.model(data.images / 255)
    training.run(data, lambda: {"test": 0})
    loss = cross_entropy(logits, data.labels, label_smoothing=0.3).item()
    top1 = 100 * (logits.argmax(1) == data.labels).float().mean().item()
    assert [point.value for point in training.curves[:2]] == pytest.approx([loss, top1], rel=1e-5)


def test_the_average_is_what_is_tested_and_kept_and_it_leaves_the_training_alone(data):
    def tested(training):
        seen = []

        def test():
            seen.append({k: v.clone() for k, v in training.task.model.state_dict().items()})
            return {"test": len(seen)}

        training.run(data, test)
        return seen

    first, second, third = tested(start(epochs=3))  # one step each
    last = tested(averaged := start(epochs=3, weight_averaging=0.5))[-1]
    for name in (name for name in last if "num_batches" not in name):
        assert_close(last[name], (first[name] + 2 * second[name] + 4 * third[name]) / 7)
    assert_same_weights(averaged.task.model.state_dict(), last)
    assert_same_weights(averaged.best, last)


def test_an_averaged_training_resumes_exactly(data):
    settings = {"epochs": 2, "batch_size": 5, "optimiser": "adamw", "weight_averaging": 0.9}
    (whole := start(**settings)).run(data, lambda: {"test": 0})
    for _ in range(4):
        with pytest.raises(Interrupted):
            start(deadline=0, **settings).run(data, lambda: {"test": 0})
    (resumed := start(**settings)).run(data, lambda: {"test": 0})
    assert_same_weights(resumed.task.state_dict(), whole.task.state_dict())


def test_resized_crops_cover_at_least_their_area_and_are_flipped_half_the_time():
    ramp = torch.linspace(0, 1, 64).expand(64, 64)
    images = torch.stack([ramp, ramp.T, ramp]).expand(400, 3, 64, 64)
    batch = Batch(images, torch.ones(400, 1))
    crops = ResizedCropFlip(0.4, 64, flip=True)(batch, np.random.default_rng(0)).images
    across, down = crops[:, 0, 0, -1] - crops[:, 0, 0, 0], crops[:, 1, -1, 0] - crops[:, 1, 0, 0]
    areas = across.abs() * down
    assert 0.37 < areas.min() < 0.45 < 0.9 < areas.max() <= 1
    assert 160 < (across < 0).sum() < 240
