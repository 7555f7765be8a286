"""Domain folders and named test sets: how they are read, tested and averaged."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import Page, make_steps, planned, write_classes

from stylebench.cli.main import main
from stylebench.errors import StylebenchError
from stylebench.plan import outputs
from stylebench.report.comparison import judge_claim
from stylebench.report.html.report import write_report
from stylebench.report.run_files import export_run
from stylebench.report.run_result import read_result
from stylebench.report.scores import Scores
from stylebench.report.stats import Estimate, equally_weighted
from stylebench.report.tables.standard import standard_tables
from stylebench.spec.declarations import Measure
from stylebench.spec.load import load_study
from stylebench.store.run_files import RunFile

pytestmark = pytest.mark.usefixtures("here")

ROOT = Path("images")
SIZES = {"art": 3, "photo": 5, "sketch": 10}


@pytest.fixture
def domains(here):
    write_classes(ROOT, {f"{name}/{label}": n for name, n in SIZES.items() for label in "ab"})


@pytest.fixture
def understood(capsys):
    def run(*words):
        main(["data", str(ROOT), "--json", *words])
        found = json.loads(capsys.readouterr().out)
        sizes = {split: sum(counts.values()) for split, counts in found["splits"].items()}
        return sizes, {one["path"]: one["reason"] for one in found["skipped"]}

    return run


def study_file(**data):
    given = {
        "seeds": [0, 1],
        "data": {"folder": str(ROOT), "size": 16, **data},
        "model": {"width": 4},
        "training": {"epochs": 2},
        "style": {"bank": {"size": 2}},
        "methods": {"baseline": {}, "mixup": {"mixup": {}}},
    }
    (path := Path("study.yaml")).write_text(json.dumps(given))
    return path


@pytest.mark.parametrize(
    ("words", "sizes"),
    [
        ("--sources photo", {"train": 8, "test": 2, "art": 6, "sketch": 20}),
        ("--targets art", {"train": 24, "test": 6, "art": 6}),
        ("--sources photo --targets sketch", {"train": 8, "test": 2, "sketch": 20}),
    ],
)
def test_sources_train_and_each_target_is_a_test_set(domains, understood, words, sizes):
    assert understood(*words.split()) == (sizes, {})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "--sources art"),
        ("--sources foto", "no domain foto. They have art, photo, sketch"),
        ("--sources art --targets art", "art is among both"),
        ("--targets art photo sketch", "to train on"),
        ("--sources art --train art/<class>", "not both"),
    ],
)
def test_a_wrong_choice_of_domains_is_refused(domains, understood, words, message):
    with pytest.raises(SystemExit, match=message):
        understood(*words.split())


def test_no_target_keeps_a_copy_of_a_trained_or_held_out_source_image(domains, understood):
    for n in range(SIZES["photo"]):
        rng = np.random.default_rng(n)
        coarse = Image.fromarray(rng.integers(40, 216, (6, 6, 3), np.uint8))
        (image := coarse.resize((128, 128), Image.Resampling.BICUBIC)).save(
            ROOT / f"photo/a/{n}.png"
        )
        image.resize((96, 96)).save(ROOT / f"art/a/copy {n}.jpg", quality=95)
    sizes, skipped = understood("--sources", "photo")
    assert sizes == {"train": 8, "test": 2, "art": 6, "sketch": 20}
    assert skipped == {
        f"art/a/copy {n}.jpg": f"it is the same image as photo/a/{n}.png" for n in range(5)
    }


def test_a_folder_beside_the_splits_is_a_test_set_only_if_it_is_named(understood):
    write_classes(ROOT, {"train/a": 3, "train/b": 3, "test/a": 2, "ward/a": 1, "ward/b": 2})
    assert understood()[0] == {"train": 6, "test": 2}
    assert understood("--targets", "ward") == ({"train": 6, "test": 2, "ward": 3}, {})
    splits = {"train": "train/<class>", "night shift": "ward/<class>"}
    assert load_study([study_file(splits=splits)]).splits_of("main") == ["test", "night shift"]
    with pytest.raises(StylebenchError, match="can't be called 'a/b'"):
        load_study([study_file(splits={"train": "train/<class>", "a/b": "ward/<class>"})])
    shutil.move(ROOT / "ward/a", ROOT / "ward/x")
    shutil.move(ROOT / "ward/b", ROOT / "ward/y")
    with pytest.raises(SystemExit, match="ward has none of the training images' classes"):
        understood("--targets", "ward")


def test_a_folder_that_may_be_for_testing_is_never_trained_on_unasked(understood):
    tops = ("seg_train", "seg_test", "test_night", "sketch")
    write_classes(ROOT, {f"{top}/{label}": 2 for top in tops for label in "ab"})
    assert understood("--targets", "test_night")[0] == {"train": 4, "test": 4, "test_night": 4}
    with pytest.raises(SystemExit, match="two folders for one split"):
        understood("--targets", "sketch")


def test_attacks_on_the_first_images_have_a_mean_too(domains):
    more = {"evaluate": ["pgd"], "pgd": {"images": 8, "steps": 1}, "seeds": [0]}
    make_steps(plan := planned(study_file(sources=["photo"]), **more), plan.runs[0].steps.values())
    measure, scores = Measure("main", "baseline", "pgd_top1_eps4"), Scores(plan)
    art, sketch, mean = (
        scores.outcomes(measure._replace(split=split))[0]
        for split in ("art", "sketch", "target_mean")
    )
    assert (len(mean), mean.mean()) == pytest.approx((6 + 8, (art.mean() + sketch.mean()) / 2))


def test_each_domain_is_left_out_in_turn(domains):
    study = load_study([study_file(targets="each")])
    found = {n: (e.data.listed.sources, study.splits_of(n)) for n, e in study.experiments.items()}
    assert found == {
        "art": (("photo", "sketch"), ["test", "art"]),
        "photo": (("art", "sketch"), ["test", "photo"]),
        "sketch": (("art", "photo"), ["test", "sketch"]),
    }
    make_steps(plan := planned(study_file(targets="each"), evaluate=[], seeds=[0]))
    write_report(plan)
    text = Page(outputs.page(plan)).text
    assert all(f"{name}. On the {name} split, {2 * n} images" in text for name, n in SIZES.items())


def test_a_folder_without_domains_has_no_new_key_in_its_steps():
    write_classes(ROOT, {"a": 9, "b": 9})
    plan = planned(study_file())
    train = plan.steps[plan.runs[0].train]
    assert "tested_last" not in train.settings
    assert not {"sources", "targets"} & plan.steps[train.inputs["data"]].settings["data"].keys()


def test_small_test_sets_have_curves_and_large_ones_do_not(domains):
    assert load_study([study_file(sources="sketch")]).main.data.tested_last == []
    assert load_study([study_file(sources="photo")]).main.data.tested_last == ["art", "sketch"]


def test_a_study_is_scored_on_each_target_and_on_their_mean(domains):
    claim = {
        "measure": {"method": "mixup", "split": "target_mean"},
        "beats": [{"method": "baseline"}],
    }
    plan = planned(study_file(sources=["photo"]), claims={"it helps": claim})
    make_steps(plan, [run.steps["clean"] for run in plan.runs])
    scores = Scores(plan)
    assert {point["split"] for point in read_result(plan, plan.runs[0]).curves()} == {
        "train",
        "test",
    }

    def top1(method, split):
        return scores.outcomes(Measure("main", method, "top1", split)).to_numpy().mean()

    means = {m: (top1(m, "art") + top1(m, "sketch")) / 2 for m in ("baseline", "mixup")}
    assert {m: top1(m, "target_mean") for m in means} == pytest.approx(means)
    lead = judge_claim(scores, "it helps").difference
    assert lead == pytest.approx(means["mixup"] - means["baseline"])
    table = standard_tables(scores)["main"]
    assert table.rows[0][table.headings.index("target_mean")].text.startswith(
        f"{means['baseline']:.1f} ± "
    )
    run = plan.runs[0].model_copy(
        update={"steps": {k: plan.runs[0].steps[k] for k in ("train", "clean")}}
    )
    assert list(RunFile.load(export_run(plan, run)).header.splits) == ["test", "art", "sketch"]


def test_the_mean_over_domains_has_the_interval_of_its_smallest():
    large, small = (pd.DataFrame({seed: [100, 0] * n for seed in (0, 1)}) for n in (5000, 50))
    estimate = Estimate.of(equally_weighted([large, small]))
    # Each domain has half the weight; the last term is for two images that were not drawn.
    variance = (50**2 / 10_000 + 50**2 / 100) / 4 + 2 * (100 / 200) ** 2
    assert (estimate.mean, estimate.image_sem) == pytest.approx((50, variance**0.5), rel=1e-3)
