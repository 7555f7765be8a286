"""The distilled stylizer, taught by a small decoder that is really trained."""

import copy
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
import torch
from support import CPU, TINY, make_steps, planned, snakemake
from torch.testing import assert_close

from stylebench.augment.methods.stylecutmix import stylecutmix
from stylebench.augment.pairs import Box
from stylebench.augment.pipeline import build_parts
from stylebench.bench.reference import Reference
from stylebench.core.batch import Batch, Resources
from stylebench.core.pixels import to_float
from stylebench.data.dataset import Dataset
from stylebench.errors import StylebenchError
from stylebench.store.layout import folder_of, result_of
from stylebench.store.record import Record, has_record
from stylebench.style.quality import psnr
from stylebench.style.stylizer import load_stylizer

EXACT = {"depth": "relu2_1", "decoder": {"steps": 150, "learning_rate": 2e-3}}
STUDENT = {"width": 16, "steps": 300, "reuse": 8, "least_db": 16}
DISTILLED = EXACT | {"stylizer": "distilled", "student": STUDENT}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("distilled")):
        make_steps(plan := planned(TINY, seeds=[0], style=DISTILLED))
    return folder, plan


@pytest.fixture
def plan(built, monkeypatch):
    monkeypatch.chdir(built[0])
    return built[1]


@pytest.fixture
def files(plan):
    return {name: result_of(step) for name, step in plan.steps[plan.runs[1].train].inputs.items()}


@pytest.fixture
def student(files):
    return load_stylizer(files["stylizer"], CPU)


@pytest.fixture
def data(files):
    return Dataset.load(files["data"])


def test_it_imitates_its_teacher_on_test_images_and_follows_the_style(student, data):
    images = to_float(data.tests["test"].images)
    styles = student.style_of(images.roll(1, 0))
    exact = student.teacher(images, styles)
    in_another_style = student(images, student.style_of(images.roll(2, 0)))
    likeness = psnr(student(images, styles), exact)
    assert likeness > psnr(images, exact) + 4
    assert likeness > psnr(in_another_style, exact) + 3


def test_a_training_images_cached_moments_are_its_own(student, data):
    rows = torch.tensor([7, 90, 7])
    assert_close(student.moments_at(rows), student.style_of(to_float(data.train.images[rows])))


@pytest.mark.parametrize("name", ["stda", "stylemix", "stylecutmix", "stylecutmix_auto"])
def test_a_method_runs_no_vgg_on_known_rows_and_gives_the_same_without_them(
    name, files, data, monkeypatch
):
    transform = build_parts({name: {"p": 0.9}}, Resources(CPU, torch.zeros(3), files, 10, 0))[name]
    rows = torch.tensor([50, 3, 77, 21, 8])
    batch = Batch(to_float(data.train.images[rows]), torch.eye(10)[data.train.labels[rows]])
    encoded = transform(batch, np.random.default_rng(0))
    monkeypatch.delattr("stylebench.style.vgg.Encoder.forward")
    cached = transform(batch._replace(rows=rows), np.random.default_rng(0))
    assert psnr(cached.images, encoded.images) > 45 > psnr(cached.images, batch.images)
    assert cached.rows is None  # its images have new styles


@pytest.mark.parametrize("shape", [(1, 3, 32, 32), (3, 3, 17, 23)], ids=str)
def test_it_takes_any_batch_and_size(student, shape):
    styled = student(torch.rand(shape), student.style_of(torch.rand(1, 3, 20, 20)))
    assert (styled.shape, styled.dtype) == (shape, torch.float32)
    assert 0 <= styled.min() <= styled.max() <= 1


@pytest.mark.parametrize(("size", "least_db"), [(32, 40), (224, 54)])
def test_reduced_precision_keeps_a_trained_decoder_near_the_reference(
    student, data, size, least_db
):
    exact, box = copy.deepcopy(student.teacher), Box(0, 32, 1, 32)
    exact.size, images, partners = size, to_float(data.train.images[:4]), torch.tensor([1, 2, 3, 0])
    mixed = stylecutmix(Batch(images, torch.eye(4)), partners, exact, box, 0, torch.zeros(4), 1)
    assert psnr(mixed.images, Reference(exact).stylecutmix(images, partners, box, 0, 0)) > least_db


def test_a_poor_student_is_refused_and_leaves_its_picture(plan):
    poor = planned(TINY, seeds=[0], style=DISTILLED | {"student": {"steps": 1}})
    step = poor.samples.named["stylizer"]
    with pytest.raises(StylebenchError, match="too unlike the exact one"):
        make_steps(poor, [step])
    assert not has_record(step)
    assert (folder_of(step) / "side-by-side.png").exists()


def test_one_setting_switches_every_style_method_and_fusion_and_nothing_else(plan):
    exact = planned(TINY, seeds=[0], style=EXACT)
    new = sorted(step.kind for step in plan.steps.values() if step.id not in exact.steps)
    assert new == ["clean", "fgsm", *["fusion"] * 3, "pgd", "student", "stylised", "train"]
    assert exact.runs[0].train == plan.runs[0].train


def test_the_tables_say_which_stylizer_made_them(plan):
    snakemake(Path.cwd(), "--config", "seeds=[0]", f"style={DISTILLED}")
    decibels = Record.load(plan.samples.named["stylizer"]).stats["student_db"]
    table = Path("results/tiny/tables/fusion.md").read_text("utf-8")
    assert "distilled vgg16 stylizer" in table
    assert f"{decibels:.1f} dB from the exact one" in table
    assert Path("results/tiny/figures/student.png").exists()
