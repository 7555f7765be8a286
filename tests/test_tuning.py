"""A list of values is a grid, from which validation images choose."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
import torch
from support import CPU, assert_same_weights, edit, make_steps, planned, stylebench, write_classes

from stylebench.data.dataset import Dataset
from stylebench.errors import StylebenchError
from stylebench.models.classifier import load_classifier
from stylebench.plan.titles import all_trials, chosen_point, title_of
from stylebench.report.captions import standard_caption
from stylebench.report.metrics import tidy
from stylebench.report.run_files import export_run
from stylebench.report.scores import Scores
from stylebench.report.tables.standard import standard_tables
from stylebench.store.layout import result_of
from stylebench.store.record import Record

pytestmark = pytest.mark.usefixtures("here")

RATES = [1e-9, 2e-9, 0.1]  # only the last learns


def study(methods=(), training=(), **more):
    given = {
        "seeds": [3, 4],
        "data": {"name": "digits", "train_per_class": 20, "test_per_class": 4},
        "model": {"width": 4},
        "training": {"epochs": 3, "batch_size": 16, **dict(training)},
        "methods": {"baseline": {}, **dict(methods)},
        "evaluate": [],
    }
    (path := Path("study.yaml")).write_text(json.dumps(given | more))
    return planned(path)


def data_of(plan, train):
    step = plan.steps[train].inputs["data"]
    make_steps(plan, [step])
    return Dataset.load(result_of(step))


def pixels(split):
    return {image.numpy().tobytes() for image in split.images[:]}


def test_the_best_trial_is_trained_with_every_seed_and_is_the_only_row():
    plan = study(training={"learning_rate": RATES})
    make_steps(plan)
    images, labels = data_of(plan, all_trials(plan)[0].train).tests["test"]
    models = (load_classifier(result_of(trial.train), CPU) for trial in all_trials(plan))
    scores = [100 * (m(images / 255).argmax(1) == labels).float().mean().item() for m in models]
    assert scores[2] > max(scores[:2])
    assert chosen_point(plan, plan.runs[0]) == {"training.learning_rate": 0.1}
    assert Record.load(plan.runs[0].train).step.settings["training"]["learning_rate"] == 0.1

    tables = standard_tables(Scores(plan))
    assert tables["tuning"].data["validation"].tolist() == pytest.approx(scores)
    assert tables["tuning"].data["chosen"].tolist() == [False, False, True]
    assert [row[0].text for row in tables["main"].rows] == ["baseline (chosen on validation)"]
    assert len(tidy(Scores(plan), "metrics").query("metric == 'top1' and split == 'test'")) == 2
    assert [
        title_of(plan, plan.steps[s]) for s in (all_trials(plan)[0].train, plan.runs[1].train)
    ] == [
        "trial baseline (learning_rate=1e-09)",
        "train baseline (learning_rate=0.1) seed 4",
    ]

    typed = study(training={"learning_rate": 0.1})
    make_steps(typed)
    for pair in zip(plan.runs, typed.runs, strict=True):
        assert_same_weights(*(load_classifier(result_of(r.train), CPU).state_dict() for r in pair))


def test_each_seed_of_a_tuned_run_is_kept_as_itself_after_a_harmless_edit(here):
    (file := Path("mine.py")).write_text("def transform(b, rng, by=0.1): return b[0] * by, b[1]")
    plan = study({"mine": {"mine.py": {"by": [0.0, 1.0]}}})
    make_steps(plan, trainings := [run.train for run in plan.runs if run.method == "mine"])
    assert Record.load(trainings[0]).step.settings["parts"] == [["mine.py", {"by": 1}]]
    plan.save(plan.reported)
    edit(file, "b[0] * by", "by * b[0]")
    stylebench(here, "keep", "study.yaml", "--reason", "Harmless")
    assert [run.train for run in planned("study.yaml").runs if run.method == "mine"] == trainings


def test_a_methods_chosen_setting_reaches_its_runs():
    plan = study({"mine": {"cutout": {"size": [32, 1], "p": 1}}}, seeds=[0])
    make_steps(plan, [plan.runs[1].train])
    assert chosen_point(plan, plan.runs[1]) == {"cutout.size": 1}
    typed = study({"mine": {"cutout": {"size": 1, "p": 1}}}, seeds=[0])
    make_steps(typed, [typed.runs[1].train])
    trained = (load_classifier(result_of(one.runs[1].train), CPU) for one in (plan, typed))
    assert_same_weights(*(model.state_dict() for model in trained))


@pytest.mark.parametrize("stream", [False, True])
def test_validation_is_held_out_of_each_class_of_the_training_images(stream):
    write_classes(Path("images"), {"train/a": 20, "train/b": 10, "test/a": 3, "test/b": 3})
    data = {"folder": "images", "size": 16, "stream": stream}
    plan = study({"mixup": {"mixup": {"alpha": [0.2, 1]}}}, data=data)
    whole, tried = (data_of(plan, s) for s in (plan.runs[-1].train, all_trials(plan)[0].train))
    (validation,) = tried.tests.values()
    assert validation.labels.bincount().tolist() == [4, 2]
    assert pixels(tried.train) == pixels(whole.train) - pixels(validation)
    assert pixels(validation) < pixels(whole.train)


def test_an_image_is_not_validated_on_while_its_copy_is_trained_on():
    for file in write_classes(Path("images"), {"train/a": 10, "train/b": 10, "test/a": 1}):
        file.with_stem(f"{file.stem} again").write_bytes(file.read_bytes())
    data = {"folder": "images", "size": 16}
    plan = study({"mixup": {"mixup": {"alpha": [0.2, 1]}}}, data=data, tuning={"share": 0.25})
    tried = data_of(plan, all_trials(plan)[0].train)
    assert pixels(tried.tests["test"]).isdisjoint(pixels(tried.train))


def test_a_given_validation_split_is_used_and_the_trials_bank_has_none_of_its_images():
    sizes = {f"{split}/{name}": 4 for split in ("train", "val", "test") for name in "ab"}
    write_classes(Path("images"), sizes)
    style = {"bank": {"size": 2}}
    data = {"folder": "images", "size": 16}
    plan = study({"stda": {"stda": {"p": [0.1, 0.3]}}}, data=data, style=style)
    trial = plan.steps[all_trials(plan)[0].train]
    whole, tried = (data_of(plan, step) for step in (plan.runs[-1].train, trial.id))
    assert torch.equal(tried.tests["test"].images, whole.tests["val"].images)
    assert (list(tried.tests), pixels(tried.train)) == (["test"], pixels(whole.train))
    assert plan.steps[trial.inputs["bank"]].inputs["data"] == trial.inputs["data"]


@pytest.mark.parametrize(("copied", "left"), [(3, 5), (8, None)])
def test_copies_of_test_images_in_val_choose_nothing(copied, left):
    write_classes(Path("images"), {f"train/{name}": 10 for name in "ab"})
    tested, given = (write_classes(Path("images", s), {"a": 4, "b": 4}) for s in ("test", "val"))
    for source, copy in list(zip(tested, given, strict=True))[:copied]:
        copy.write_bytes(source.read_bytes())
    plan = study({"mixup": {"mixup": {"alpha": [0.2, 1]}}}, data={"folder": "images", "size": 16})
    whole, tried = (data_of(plan, s) for s in (plan.runs[-1].train, all_trials(plan)[0].train))
    assert pixels(tried.tests["test"]).isdisjoint(pixels(whole.tests["test"]))
    sizes = len(tried.train.labels), len(tried.tests["test"].labels)
    assert sizes == ((20, left) if left else (16, 4))


def test_a_trial_that_diverges_is_shown_and_not_chosen():
    make_steps(plan := study(training={"learning_rate": [0.1, 1e12]}, seeds=[0]))
    rows = standard_tables(Scores(plan))["tuning"].rows
    assert [(row[2].text == "diverged", row[3].text) for row in rows] == [
        (False, "yes"),
        (True, ""),
    ]
    with pytest.raises(StylebenchError, match="not finite in any trial"):
        make_steps(study(training={"learning_rate": [1e12, 1e13]}, seeds=[0]))


def test_seeds_that_two_machines_tuned_add_up_and_the_caption_gives_both_choices(here):
    methods = {"m": {"cutout": {"size": [32, 1], "p": 1}}}
    (other := here / "other").mkdir()
    with chdir(other):
        make_steps(plan := study(methods, seeds=[4]), plan.runs[1].steps.values())
        file = export_run(plan, plan.runs[1]).absolute()
    Path("results").mkdir()
    shutil.copy(file, "results")
    plan = study(methods)
    own, imported = plan.runs[2:]
    assert (own.file, imported.file) == (None, Path("results", file.name))
    assert "m size=1 (of 2 trials)" in standard_caption(plan)
    make_steps(plan, [choice := plan.steps[own.train].inputs["choice"]])
    (record := Record.load(choice)).stats["chosen"] = 0
    record.save()
    assert "m size=32 for seed 3 but size=1 for seed 4" in standard_caption(plan)


def test_every_method_can_get_the_same_number_of_trials():
    methods = {"mixup": {"mixup": {"alpha": [0.2, 0.5, 1], "p": [0.5, 1]}}, "c": {"cutmix": {}}}
    plan = study(methods, {"learning_rate": [0.01, 0.03, 0.1]}, tuning={"trials": 3})
    trials = all_trials(plan)
    assert [trial.run.method for trial in trials] == ["baseline"] * 3 + ["mixup"] * 3 + ["c"] * 3
    assert len({trial.train for trial in trials}) == 9


def test_a_longer_grid_keeps_its_trials_and_a_list_of_one_is_no_grid():
    one, short, long = (study({"m": {"mixup": {"alpha": [1, 2, 3][:n]}}}) for n in (1, 2, 3))
    assert {t.train for t in all_trials(short)} < {t.train for t in all_trials(long)}
    assert one.runs == study({"m": {"mixup": {"alpha": 1}}}).runs


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"methods": {"m": {"mixup": {"p": [0.5, 2]}}}}, r"m.mixup.p: .* 1 \(got 2\)"),
        ({"methods": {"m": {"mixup": {"p": [0.5, "1/2"]}}}}, "listed twice"),
        ({"methods": {"m": {"mixup": {"p": []}}}}, "m.mixup.p"),
        ({"methods": {"m": {"stda": {"offline": [True, False]}}}}, "takes no grid"),
        ({"methods": {"m": {"mixup": {"alpha": list(range(1, 102))}}}}, "101 points"),
        ({"training": {"learning_rate": [0.1, -1]}}, "training.learning_rate"),
        ({"training": {"epochs": [1, 2]}}, "training.epochs"),
        ({"training": {"learning_rate": [0.1, 1]}, "tuning": {"share": 1}}, "tuning.share"),
    ],
)
def test_a_grid_that_cannot_be_tried_is_refused(given, message):
    with pytest.raises(StylebenchError, match=message):
        study(**given)
