import pytest
import torch
import torchvision
from support import CPU
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from stylebench.errors import StylebenchError
from stylebench.models.classifier import build_classifier, load_classifier, save_classifier
from stylebench.plan import cost
from stylebench.spec.style import DEPTHS
from stylebench.spec.training import NETWORKS, TIMM_NETWORKS, ModelSettings
from stylebench.style.vgg import Encoder


def outline(classes=10, **settings):
    """The network without its numbers."""
    with torch.device("meta"):
        return build_classifier(ModelSettings(**settings), classes)


def gflop(work):
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops() / 1e9


@pytest.mark.parametrize(
    ("name", "classes", "count"),
    [
        ("pyramidnet200", 10, 26_752_702),
        ("pyramidnet200", 100, 26_844_952),
        ("wrn28-4", 10, 5_849_050),
        ("wrn28-10", 10, 36_479_194),
        ("resnet50", 1000, 25_557_032),
        ("timm/resnet18", 1000, 11_689_512),
    ],
)
def test_parameter_counts_are_the_published_ones(name, classes, count):
    assert sum(weight.numel() for weight in outline(classes, name=name).parameters()) == count


@torch.no_grad()
def test_resnet50_is_torchvisions():
    ours, theirs = (
        build_classifier(ModelSettings(name="resnet50"), 7),
        torchvision.models.resnet50(num_classes=7),
    )
    for own, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        own.copy_(other)
    images = torch.rand(2, 3, 64, 64)
    assert_close(ours(images), theirs(images))


@pytest.mark.parametrize(
    ("stem", "side", "last"), [("imagenet", 224, 7), ("stl", 96, 6), ("cifar", 32, 4)]
)
def test_each_stem_leaves_a_last_feature_map_of_its_size(stem, side, last):
    stages = outline(name="resnet50", stem=stem).stages
    assert stages(torch.empty(2, 3, side, side, device="meta")).shape == (2, 2048, last, last)


def test_zero_residuals_zeroes_the_last_scale_of_each_of_the_16_blocks():
    model = build_classifier(ModelSettings(name="resnet50", width=4, zero_residuals=True), 2)
    zeroed = [n for n, w in model.named_parameters() if n.endswith("weight") and not w.any()]
    assert [name.split(".")[-2] for name in zeroed] == ["bn3"] * 16


@pytest.mark.parametrize("name", ["timm/test_resnet", "timm/test_vit"])
def test_a_timm_network_takes_small_images_and_comes_back_from_its_file(name, tmp_path):
    settings, images = ModelSettings(name=name), torch.rand(2, 3, 32, 32)
    model = build_classifier(settings, 7).eval()
    save_classifier(tmp_path / "model", model.state_dict(), settings, 7)
    assert model(images).shape == (2, 7)
    assert_close(load_classifier(tmp_path / "model", CPU)(images), model(images))


@pytest.mark.parametrize(
    ("init", "deviation"),
    # A 1 x 1 convolution from 64 to 256: by its fan-out; and uniform within 1 / sqrt(its fan-in).
    [(None, (2 / 256) ** 0.5), ("he", (2 / 256) ** 0.5), ("pytorch", (1 / 64 / 3) ** 0.5)],
)
def test_the_initialisation_is_hes_or_pytorchs_own(init, deviation):
    block = build_classifier(ModelSettings(name="resnet50", blocks=1, init=init), 2).stages[0][-1]
    assert block.conv3.weight.std().item() == pytest.approx(deviation, rel=0.03)


def test_a_name_that_timm_lacks_is_refused():
    with pytest.raises(StylebenchError, match="timm has no `resnet51`"):
        outline(name="timm/resnet51")


@pytest.mark.parametrize(
    "settings",
    [{"name": name} for name in NETWORKS]
    + [{"name": "wrn28-10", "variant": "puzzlemix"}]
    + [{"name": f"timm/{name}"} for name in TIMM_NETWORKS]
    + [{"name": "resnet50", "stem": s} for s in ("stl", "cifar")],
    ids=str,
)
def test_the_plans_estimate_is_the_arithmetic_of_the_real_layers(settings):
    model, images = outline(**settings), torch.empty(2, 3, 96, 96, device="meta")
    estimate = cost.network_gflop(ModelSettings(**settings), 96)
    assert estimate == pytest.approx(gflop(lambda: model(images)) / 2, rel=0.02)


@pytest.mark.parametrize("depth", DEPTHS)
def test_the_plans_estimate_is_the_arithmetic_of_the_real_encoder(depth):
    counted = gflop(lambda: Encoder("vgg19")(torch.rand(1, 3, 64, 64), depth))
    assert cost.vgg_gflop(depth, 64) == pytest.approx(counted, rel=0.03)
