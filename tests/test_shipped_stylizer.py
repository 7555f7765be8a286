"""The stylizer that comes with the package."""

import pytest
import torch
from safetensors.torch import load_file, save_file
from sklearn.datasets import load_sample_image
from support import CONFIG, CPU, TINY, make_steps, planned

from stylebench.core.pixels import resample, to_float
from stylebench.errors import StylebenchError
from stylebench.plan.downloads import repositories_of
from stylebench.report.captions import standard_caption
from stylebench.spec.style import SHIPPED_FILE
from stylebench.store.layout import result_of
from stylebench.style.pretrained import hub_weights
from stylebench.style.shipped import load_compact
from stylebench.style.stylizer import load_stylizer

pytestmark = pytest.mark.usefixtures("here")


def test_a_study_gets_a_stylizer_that_draws_photographs_and_transfers_their_statistics():
    plan = planned(TINY, style={"weights": "shipped"})
    (step,) = (step for step in plan.steps.values() if step.kind == "stylizer")
    assert "timm/vgg16.tv_in1k" in repositories_of(plan.steps.values())
    assert "stylebench's own file" in standard_caption(plan)
    make_steps(plan, [step.id])
    stylizer = load_stylizer(result_of(step.id), CPU)
    recipe = planned(CONFIG / "shipped-stylizer.yaml").study.main.style
    assert stylizer.depth == plan.study.main.style.depth == recipe.depth == "relu4_1"
    photos = torch.stack([torch.tensor(load_sample_image(f"{n}.jpg")) for n in ("china", "flower")])
    photos = to_float(resample(photos.permute(0, 3, 1, 2), (96, 96)))
    content = stylizer.content_of(photos)
    assert (stylizer.decode(content.features, (96, 96)) - photos).abs().mean() < 0.13
    swapped = content.moments.take(torch.tensor([1, 0]))
    drawn = stylizer.style_of(stylizer.decode(stylizer.restyle(content, swapped), (96, 96)))
    assert drawn.std.dist(swapped.std) < drawn.std.dist(content.moments.std)


def test_other_vgg_weights_are_refused(here):
    weights = {k: w for k, w in load_file(hub_weights("vgg16")).items() if "features" in k}
    save_file(weights | {"features.0.bias": torch.zeros(64)}, vgg := here / "vgg.safetensors")
    with pytest.raises(StylebenchError, match="trained for other weights"):
        load_compact(SHIPPED_FILE, vgg, CPU)
