"""`stylebench.nn` and `stylebench stylize`, on what the tiny study made."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from support import example_in, noise_image, python
from torch import nn
from torch.testing import assert_close
from torch.utils.data import default_collate

from stylebench.augment.pipeline import build_parts
from stylebench.cli.main import main
from stylebench.core.batch import Batch
from stylebench.nn import STDA, AutoStyleCutMix, Fusion, StyleCutMix, StyleMix
from stylebench.nn.base import torch_stream
from stylebench.style.student import Student
from stylebench.style.stylizer import Stylizer

MODULES = {
    "stda": STDA,
    "stylemix": StyleMix,
    "stylecutmix": StyleCutMix,
    "stylecutmix_auto": AutoStyleCutMix,
}


@pytest.fixture
def results(study):
    return study / "results/tiny"


def test_the_readmes_lines_run_without_snakemake_or_mlflow(results, tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "results/demo").symlink_to(results)
    script = f"""
import sys, torch
sys.modules.update(snakemake=None, mlflow=None)
loader = [(torch.rand(4, 3, 32, 32), torch.arange(4))] * 3
model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3072, 10))
{example_in("README.md", "python")}
print("loss", loss.isfinite().item())
"""
    assert "loss True" in python(tmp_path, "-c", script)


@pytest.mark.parametrize("name", MODULES)
def test_a_module_gives_what_the_workflows_transform_does(name, resources):
    files = resources.files
    more = {
        "stda": {"styles": files["bank"]},
        "stylecutmix_auto": {"distances": files["distances"]},
    }
    module = MODULES[name](files["stylizer"], num_classes=5, p=1, **more.get(name, {}))
    module = pickle.loads(pickle.dumps(module))  # as a DataLoader's workers may get it
    images, labels = torch.rand(5, 3, 16, 20), torch.arange(5)
    transform = build_parts({name: {"p": 1}}, resources)[name]
    torch.manual_seed(3)
    expected = transform(Batch(images, torch.eye(5)), torch_stream())
    assert not torch.allclose(expected.images, images)
    collated = default_collate(list(zip(images, labels, strict=True)))
    for given in [(images, labels), (images, torch.eye(5)), (collated,)]:
        torch.manual_seed(3)
        assert_close(module(*given), expected[:2], atol=1e-4, rtol=0)
    assert not torch.equal(module(images, labels)[0], module(images, labels)[0])
    assert module((images * 255).byte(), labels)[0].dtype == torch.uint8


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (torch.linspace(-2, 2, 1536).view(2, 3, 16, 16), [0, 1], "Normalise them after"),
        (torch.zeros(2, 3, 16, 16), [[0.2], [1.5]], "should be integers"),
        (torch.zeros(3, 16, 16), [0], r"\(N, 3, H, W\)"),
        (torch.zeros(2, 3, 16, 16), [0], "2 images need labels"),
        (torch.zeros(2, 3, 16, 16), [[1, 0], [0, 1]], "2 classes, not 10"),
    ],
)
def test_input_that_would_give_nonsense_is_refused(results, images, labels, message):
    with pytest.raises(ValueError, match=message):
        AutoStyleCutMix(results)(images, torch.tensor(labels))


def test_a_distilled_module_runs_no_vgg_on_images_that_it_remembers(
    stylizer, tmp_path, monkeypatch
):
    student = Student(stylizer, torch.rand(9, 2, 128), 8)
    nn.init.normal_(student.affine.weight)
    student.save(tmp_path / "student")
    mix, images = StyleMix(tmp_path / "student", num_classes=3, p=1), torch.rand(6, 3, 16, 16)
    rows, labels = torch.tensor([4, 0, 5]), torch.arange(3)
    with pytest.raises(ValueError, match="call it first"):
        mix(images[rows], labels, rows=rows)
    mix.remember(images.split(4))
    torch.manual_seed(1)
    encoded = mix(images[rows], labels)
    monkeypatch.delattr("stylebench.style.vgg.Encoder.forward")
    torch.manual_seed(1)
    assert_close(mix(images[rows], labels, rows=rows), encoded, atol=1e-3, rtol=0)


def test_fusion_weighs_the_image_against_its_stylised_copies(resources, stylizer):
    model = nn.Sequential(nn.Flatten(), nn.Dropout(), nn.Linear(768, 4))
    images, style = torch.rand(2, 3, 16, 16), torch.rand(1, 3, 16, 16)
    fused = Fusion(model, resources.files["stylizer"], styles=style, rounds=3, beta=0.25)(images)
    assert model[1].training
    model.eval()
    copies = stylizer(images, stylizer.style_of(style))
    assert_close(fused, 0.25 * model(images) + 0.75 * model(copies), atol=1e-4, rtol=0)


def test_stylize_draws_a_grid_and_overwrites_nothing_unasked(results, here):
    Path("results").mkdir()
    noise_image().save("a $1.png")
    Image.new("L", (90, 30), 200).save("b.JPG")
    words = ["stylize", "a $1.png", "b.JPG", "--size", "32"]
    with pytest.raises(SystemExit, match="There is no stylizer in results"):
        main(words)
    Path("results/tiny").symlink_to(results)
    main(words)
    main([*words[:1], "b.JPG", "b.JPG", *words[3:]])
    mixed, plain = (
        np.asarray(Image.open(name).convert("RGB")) for name in ("grid.png", "grid-2.png")
    )
    assert len(np.unique(mixed.reshape(-1, 3), axis=0)) > 5 * len(
        np.unique(plain.reshape(-1, 3), axis=0)
    )
    with pytest.raises(SystemExit, match="is one of the two images"):
        main([*words, "-o", "b.JPG"])
    Path("b.JPG").write_text("damaged")
    with pytest.raises(SystemExit, match=r"b\.JPG can't be used: it is damaged"):
        main(words)


class Holder(nn.Module):
    def __init__(self, results):
        super().__init__()
        self.augments = nn.ModuleList(m(results, num_classes=10, p=1) for m in MODULES.values())
        self.network = nn.Sequential(nn.Conv2d(3, 10, 16), nn.Flatten())
        self.fusion = Fusion(self.network, results, rounds=2)

    def forward(self, images):
        torch.manual_seed(0)
        return [mix(images, torch.arange(4)) for mix in self.augments], self.fusion(images)


def zeroed(layer):
    for weight in layer.parameters(recurse=False):
        nn.init.zeros_(weight)


@pytest.mark.parametrize(
    ("change", "dtype"),
    [
        (nn.Module.half, torch.float16),
        (nn.Module.bfloat16, torch.bfloat16),
        (nn.Module.double, torch.float64),
        (lambda m: m.half().float().to(memory_format=torch.channels_last), torch.float32),
        (lambda m: copy.deepcopy(m).requires_grad_().train().share_memory(), torch.float32),
        (lambda m: torch.autocast("cpu")(m), torch.float32),
        (lambda m: m.apply(zeroed), torch.float32),
    ],
)
def test_the_modules_work_inside_a_model_that_is_cast_or_initialised(results, change, dtype):
    model, images = Holder(results), torch.randint(256, (4, 3, 16, 16)) / 256
    expected, _ = model(images)
    mixed, logits = change(model)(images.to(dtype))
    assert_close(mixed, [(x.to(dtype), y) for x, y in expected], atol=0.02, rtol=0)
    assert logits.isfinite().all()
    assert {t.device.type for t in model.to("meta").state_dict().values()} == {"meta"}


def test_the_modules_work_where_torchs_default_type_is_double(results, request):
    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    torch.set_default_dtype(torch.float64)
    mixed, logits = Holder(results)(images := torch.rand(4, 3, 16, 16))
    assert all(x.dtype == torch.float64 and not torch.equal(x, images) for x, _ in mixed)
    assert logits.isfinite().all()


def test_a_huge_style_is_reduced_before_it_is_encoded(results, monkeypatch):
    shapes, encode = [], Stylizer.encode
    monkeypatch.setattr(Stylizer, "encode", lambda s, x: shapes.append(x.shape) or encode(s, x))
    STDA(results, styles=torch.zeros(2, 3, 1000, 4000, dtype=torch.uint8))
    assert shapes == [(1, 3, 256, 1024)] * 2
