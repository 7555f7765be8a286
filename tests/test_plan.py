"""A step's name changes exactly when what makes it changes."""

import os
import shutil

import pytest
import torch
from support import CONFIG, TINY, make_steps, write_imagenet
from support import planned as plan

from stylebench.cli.main import main
from stylebench.core import storage
from stylebench.errors import StylebenchError
from stylebench.plan.plan import Plan
from stylebench.runner.execute import execute_step
from stylebench.store.layout import result_of

pytestmark = pytest.mark.usefixtures("here")

STYLE_METHODS = {"stylemix", "stylecutmix", "stylecutmix_auto", "stda"}
FEATURE_METHODS = {"mixstyle", "dsu", "efdmix"}
ALL_METHODS = STYLE_METHODS | FEATURE_METHODS | {"baseline", "mixup", "cutout", "cutmix"}
ON_IMAGENET = (
    "data: {name: imagenet}\nmodel: {name: resnet50}\nmethods: {baseline: {}}\n"
    "training: {epochs: 1, phases: {a: {until: 1, crop: 224, batch_size: 256}}}\n"
)


def retrained(before, after):
    return {run.method for run in after.runs if run.train not in before.steps}


@pytest.mark.parametrize(
    ("change", "methods"),
    [
        ({"name": "other", "data_dir": "elsewhere", "gpus": 2, "threads": 3}, set()),
        ({"training": {"compile": True}}, set()),
        ({"training": {"compile": False}}, set()),
        ({"methods": {"renamed": {"mixup": {}}}}, set()),
        ({"methods": {"cutmix": {"cutmix": {"p": 1}}}}, {"cutmix"}),
        ({"style": {"decoder": {"steps": 7}}}, STYLE_METHODS),
        ({"style": {"size": 64}}, STYLE_METHODS),
        ({"style": {"bank": {"size": 10}}}, {"stda"}),
        ({"style": {"distances": {"median": 2}}}, {"stylecutmix_auto"}),
        ({"training": {"epochs": 9}}, ALL_METHODS),
        ({"data": {"train_per_class": 50}}, ALL_METHODS),
    ],
)
def test_a_setting_retrains_only_what_reads_it(change, methods):
    assert retrained(plan(), plan(**change)) == methods


@pytest.mark.parametrize(
    ("change", "kinds"),
    [
        ({"fgsm": {"epsilons": ["3/255"]}}, {"fgsm"}),
        ({"pgd": {"steps": 5}}, {"pgd"}),
        ({"unseen_styles": 5}, {"bank", "stylised", "fusion"}),
        ({"fusion": {"rounds": [15]}}, {"stylised", "fusion"}),
        ({"fusion": {"rounds": [2, 5]}}, set()),
        ({"seeds": [2]}, set()),
    ],
)
def test_evaluation_settings_redo_only_that_evaluation(change, kinds):
    known = plan().steps
    assert {step.kind for key, step in plan(**change).steps.items() if key not in known} == kinds


def test_a_step_refuses_to_run_other_code_than_it_is_named_for():
    step, *_ = plan().steps.values()
    step.code = "of an earlier edit"
    with pytest.raises(StylebenchError, match="changed while the workflow ran"):
        execute_step(plan(), step)


def test_local_weights_count_by_their_content(tmp_path):
    def with_weights(name):
        return plan(style={"encoder": {"weights": tmp_path / name}})

    with pytest.raises(StylebenchError, match=r"style\.encoder\.weights: there is no file"):
        with_weights("a")
    for name, content in {"a": "same", "b": "same", "c": "other"}.items():
        (tmp_path / name).write_text(content)
    assert retrained(with_weights("a"), with_weights("b")) == set()
    assert retrained(with_weights("a"), with_weights("c")) == STYLE_METHODS


def test_a_stylizers_file_counts_by_its_content_and_any_other_file_is_refused(resources, here):
    def with_file(name):
        return plan(style={"weights": name})

    first = with_file(shutil.copy(resources.files["stylizer"], "a"))
    assert retrained(first, with_file(resources.files["stylizer"])) == set()
    assert retrained(plan(), first) == STYLE_METHODS
    saved = first.save(here / "plan.json")
    (here / "a").write_text("a web page")
    assert Plan.load(saved).study.main.style.depth == "relu2_1"
    problems = {"a": "can't be read", "b": "can't be read", resources.files["bank"]: "no stylizer"}
    for name, problem in problems.items():
        with pytest.raises(StylebenchError, match=f"style: weights: .*{problem}"):
            with_file(name)


def test_imagenet_counts_by_its_files_and_not_by_their_place_or_age(here):
    def packed(folder):
        steps = plan(CONFIG / "paper.yaml", seeds=[0], folders={"imagenet": folder}).steps
        return next(step for step in steps if step.startswith("packed/"))

    names = [packed(write_imagenet(here / "a"))]
    root = write_imagenet(here / "b")
    assert packed(root) == names[0]
    file, before = root / "val/n00/0.JPEG", (root / "val/n00/0.JPEG").stat()
    (root / "val/n00/more").mkdir()

    def overwrite():  # at the same size and date
        file.write_bytes(file.read_bytes()[::-1])
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    for change in (overwrite, lambda: shutil.copy(file, root / "val/n00/more"), file.unlink):
        change()
        names.append(packed(root))
    assert len(set(names)) == 4


def test_large_views_are_streamed_to_the_same_logits(monkeypatch):
    logits = []
    for limit in (1, 0):
        monkeypatch.setattr("stylebench.plan.cost.MAX_STYLISED_GB", limit)
        made = plan(TINY, seeds=[0], data={"test_per_class": 15})
        assert any(step.kind == "stylised" for step in made.steps.values()) == bool(limit)
        make_steps(made, [step := made.runs[0].steps["fusion"]])
        logits.append(storage.load(result_of(step), "fusion").tensors)
    torch.testing.assert_close(*logits)


def test_fusion_on_imagenet_stores_no_views_and_the_plan_states_what_it_does(here, capsys):
    write_imagenet(here / "data/imagenet")
    (here / "in.yaml").write_text(ON_IMAGENET)
    assert "stylised" not in {step.kind for step in plan("in.yaml").steps.values()}
    main(["plan", "in.yaml"])
    # 3 seeds x (10 + 1 + 1) passes x 50,000 images x 1,000 classes x 4 bytes
    assert "The evaluations will store about 7 GB" in capsys.readouterr().out


def test_a_link_to_a_disk_that_is_away_is_not_taken_for_having_no_imagenet(here):
    (here / "imagenet").symlink_to("away")
    with pytest.raises(StylebenchError, match="is a link to away, which is not there"):
        plan(CONFIG / "paper.yaml", data_dir=here)


def test_a_bank_chosen_by_loss_waits_for_the_baseline_of_its_own_seed():
    made = plan(style={"bank": {"choice": "max_loss"}})
    trainings = {(run.method, run.seed): run.train for run in made.runs}
    lineage = [step.id for step in made.lineage([trainings["stda", 1]]) if step.kind == "train"]
    assert lineage == [trainings["baseline", 1], trainings["stda", 1]]


@pytest.mark.parametrize("name", ["demo", "miniature"])
def test_jobs_read_the_plan_that_was_made(name, tmp_path):
    made = plan(CONFIG / f"{name}.yaml")
    assert Plan.load(made.save(tmp_path / "plan.json")).model_dump() == made.model_dump()
