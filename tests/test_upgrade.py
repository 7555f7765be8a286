"""A study folder that version 0.1.0 really makes, opened by today's code."""

import shutil
import signal

import numpy as np
import pytest
import support
import torch
from PIL import Image
from renew_names import source_of
from seeded_results import UNDECLARED, changed_results, corrected, steps_of
from support import (
    copy_project,
    edit,
    finished,
    python,
    snakemake,
    stylebench,
    write_imagenet,
)

from stylebench.cli.study_arguments import started_plans
from stylebench.nn import load_classifier, load_predictions
from stylebench.plan.graph import plan_study
from stylebench.plan.upgrade import Resolver
from stylebench.report.captions import kept_reasons
from stylebench.spec.load import load_study
from stylebench.spec.parts import BUILT_IN
from stylebench.store.failures import FAILED, died_of
from stylebench.store.history import History
from stylebench.store.layout import LOG, folder_of
from stylebench.store.record import is_finished

COMMITS = {"0.1.0": "16a82af", "0.2.0": "5de2693", "0.3.0.dev0": "120c998"}
COMMON = """\
seeds: [0]
model: {width: 4}
training: {epochs: 2, batch_size: 32}
style:
  encoder: {architecture: vgg16}
  depth: relu1_1
  decoder: {steps: 200, batch_size: 4, learning_rate: 1e-2}
  bank: {size: 10}
  student: {steps: 3, width: 4, least_db: 0}
fgsm: {epsilons: [8/255]}
pgd: {epsilons: [8/255], steps: 2}
fusion: {rounds: [2], methods: [baseline]}
unseen_styles: 0
"""
DIGITS = "data: {name: digits, train_per_class: 6, test_per_class: 2}\n"
PARTS = [
    *("stda", "cutout", "mixup", "cutmix", "stylemix", "stylecutmix", "stylecutmix_auto"),
    *("manifold_mixup", "gridmix", "puzzlemix", "mixstyle", "dsu", "efdmix"),
    *("randaugment", "augmix"),
]
CORRECTED = {"randaugment", "augmix"}
METHODS = "methods:\n  baseline: {}\n" + "".join(f"  {p}: {{{p}: {{p: 0.9}}}}\n" for p in PARTS)
METHODS += """\
  offline: {stda: {offline: true, bank: {size: 10, choice: max_loss}}, mixup: {}}
  several: {mixstyle: {}, cutmix: {}, mine.py: {}, stda: {styles: same_class}}
  stopped: {cutout: {size: 4}}
"""
NETWORKS = """\
experiments:
  a: {model: {name: pyramidnet200, width: 4, blocks: 1}}
  # On a CPU with only AVX2, the releases crash in a narrower one.
  b: {model: {name: wrn28-4, width: 8, blocks: 1}}
  c: {model: {name: resnet50, width: 4, stem: stl}}
  d: {model: {name: quicknet, width: 4}, style: {stylizer: distilled}, methods: {s: {stda: {}}}}
tables:
  t: {title: T, method: baseline, columns: {c: {metric: tta_top1_m2}}, rows: {r: {experiment: a}}}
"""
BASELINE = "methods: {baseline: {}}\n"
STUDIES = {
    "methods": COMMON + DIGITS + METHODS,
    "networks": COMMON.replace(", methods: [baseline]", "").replace("model: {width: 4}\n", "")
    + DIGITS
    + BASELINE
    + NETWORKS,
    # After 200 steps, a decoder garbles these images.
    "clean": COMMON.replace("steps: 200", "steps: 800")
    + BASELINE
    + "data: {folder: clean, size: 32}\n",
    "timm": COMMON.replace("width: 4}", "name: timm/test_resnet.r160_in1k}", 1) + DIGITS + BASELINE,
    "leaky": COMMON + BASELINE + "data: {folder: leaky, size: 32}\n",
    "imagenet": BASELINE
    + "seeds: [0]\ndata: {name: imagenet}\nmodel: {width: 4}\nstyle: {bank: {size: 2}}\n"
    + "training: {epochs: 1, phases: {a: {until: 1, crop: 32, batch_size: 3}}}\n",
}
MINE = "import torch\ndef transform(b, rng, by=0.1): return b[0] + by * torch.rand(()), b[1]\n"
# Through the release's own planner and jobs, in one process.
MAKE = """
import sys
from stylebench.errors import Interrupted
from stylebench.jobs.execute import execute_step
from stylebench.plan.graph import plan_study
from stylebench.plan.record import is_finished
from stylebench.spec.load import load_study
for name in sys.argv[1:]:
    plan = plan_study(load_study([f"{name}.yaml"]))
    plan.save(plan.snapshot), plan.save(plan.last_started), plan.note_start()
    stopped = [run.train for run in plan.runs if run.method == "stopped"]
    kinds = ["train"] if name in ("clean", "leaky", "imagenet") else plan.runs[0].steps
    wanted = [s for r in plan.runs for k, s in r.steps.items() if k in kinds]
    for step in plan.lineage(wanted):
        if not is_finished(step) and step.inputs.get("train") not in stopped:
            try:
                execute_step(plan, step, **({"deadline": 0} if step.id in stopped else {}))
            except Interrupted:
                pass
"""


def write_inputs(folder):
    for name, text in STUDIES.items():
        (folder / f"{name}.yaml").write_text(text)
    (folder / "mine.py").write_text(MINE)
    write_imagenet(folder / "data/imagenet")
    for index, pixels in enumerate(np.random.default_rng(0).integers(256, size=(40, 5, 5, 3))):
        (file := folder / "clean" / "ab"[index % 2] / f"{index}.png").parent.mkdir(
            0o755, True, True
        )
        Image.fromarray(pixels.astype("uint8")).resize((32, 32)).save(file)
    shutil.copytree(folder / "clean", folder / "leaky")
    shutil.copy(folder / "leaky/a/0.png", folder / "leaky/b/also an a.png")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    code, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("released")
    write_inputs(folder)
    python(folder, "-c", MAKE, *STUDIES, PYTHONPATH=str(source_of(COMMITS["0.1.0"], code)))
    return folder


@pytest.fixture
def folder(released, here):
    """A copy, beside the same ImageNet: a copy of its files would count as a change."""
    shutil.copytree(
        released, here, ignore=lambda at, _: ["data"] * (at == str(released)), dirs_exist_ok=True
    )
    (here / "data").symlink_to(released / "data")
    return here


def planned(file, **overrides):
    """With the upgrade step for a timm name that has a weights tag."""
    if file == "timm.yaml":
        overrides.setdefault("model", {"pretrained": False})
    return support.planned(file, **overrides)


def to_train(plan):
    return {run.method for run in plan.runs if not plan.is_finished(run.train)}


def test_every_part_of_the_release_is_tried(released):
    assert len(finished(released, "train")) == len(PARTS) + 3 + 6 + 3
    assert set(PARTS) <= set(BUILT_IN)


@pytest.mark.parametrize("study", ["methods", "networks", "timm", "clean", "imagenet"])
def test_what_is_carried_over_is_what_todays_code_makes(
    folder, tmp_path_factory, study, monkeypatch
):
    # Kept features may round differently, by as little as test_kept_content.py allows.
    monkeypatch.setattr("stylebench.style.kept_content.cache_bytes", lambda device: 0)
    before, plan = finished(folder, "train"), planned(f"{study}.yaml")
    rerun = corrected(plan, {})
    resumed = {run.train for run in plan.runs if run.method == "stopped"} - rerun
    trainings = [step for step in steps_of(plan) if step.kind == "train"]
    assert {step.id for step in trainings if not is_finished(step)} - rerun == resumed
    assert all(list(folder_of(step).glob("checkpoint-*")) for step in resumed)
    wanted = ["train"] if study in ("clean", "imagenet") else plan.runs[0].steps
    overrides = {"model": {"pretrained": False}} if study == "timm" else {}
    write_inputs(fresh := tmp_path_factory.mktemp("fresh"))
    assert changed_results(f"{study}.yaml", {}, fresh, wanted, **overrides) == [], UNDECLARED
    assert before.items() <= finished(folder, "train").items()
    assert len(finished(folder, "train")) == len(before) + len(resumed)


def test_a_released_runs_network_and_predictions_load(folder):
    model = load_classifier("results/clean", "baseline")
    assert (model.classes, model(torch.rand(1, 3, 32, 32)).shape) == (["a", "b"], (1, 2))
    assert len(load_predictions("results/methods", "mixup").query("split == 'test'")) == 20


def test_the_plan_says_which_runs_are_made_again_and_why_and_they_can_be_kept(folder):
    said = " ".join(stylebench(folder, "plan", "methods.yaml").split())
    assert "train is due (changed: RandAugment now works on whole batches" in said
    assert "train is due (running or interrupted): stopped" in said
    assert "the code of" not in said
    stylebench(folder, "keep", "methods.yaml", "--reason", "The same distribution")
    assert to_train(planned("methods.yaml")) == {"stopped"}


@pytest.mark.parametrize(
    ("study", "key", "value", "reason"),
    [
        ("methods", "methods.puzzlemix.puzzlemix.half_shown", "full", "a half-shown cell in full"),
        ("methods", "methods.puzzlemix.puzzlemix.clean_until", 0.4, "drops the clean loss"),
        ("methods", "methods.puzzlemix.puzzlemix.seam_pooling", 2, "pools the seams by 2"),
        ("methods", "methods.offline.stda.keep_originals", True, "images to the originals"),
        ("networks", "experiments.b.model.variant", "puzzlemix", "its own WRN blocks"),
        ("networks", "experiments.c.model.head_std", 0.01, "starts the linear layer"),
        ("timm", "model.pretrained", None, "`pretrained: false` keeps the old"),
        ("imagenet", "training.drop_last", True, "smaller last batch"),
    ],
)
def test_a_corrected_recipe_is_due_with_its_reason(folder, study, key, value, reason):
    for name in reversed(key.split(".")):
        value = {name: value}
    plan = planned(f"{study}.yaml", **value)
    due = (plan.steps[run.train] for run in plan.runs if run.method not in {*CORRECTED, "stopped"})
    (step,) = (step for step in due if not is_finished(step))
    assert reason in History().why_due(plan.steps, step)


def test_the_workflow_trains_nothing_and_stamps_no_caption(folder):
    before = finished(folder, "train")
    snakemake(folder, study="clean.yaml")
    stylebench(folder, "prune", "--delete", *(f"{name}.yaml" for name in STUDIES))
    assert "harmless" not in (folder / "results/clean/report.html").read_text()
    assert to_train(planned("clean.yaml")) == set()
    assert finished(folder, "train").items() <= before.items()


def test_what_the_next_release_carried_over_or_was_told_to_keep_still_stands(
    folder, tmp_path_factory
):
    code = source_of(COMMITS["0.2.0"], tmp_path_factory.mktemp("next"))
    stylebench(folder, "keep", "methods.yaml", "--reason", "Alike", PYTHONPATH=str(code))
    plan = planned("methods.yaml")
    assert to_train(plan) == {"stopped"}
    assert kept_reasons(plan.steps.values()) == ["Alike"]


def test_runs_of_the_releases_train_command_can_be_kept(folder):
    study = folder / "results/_store/studies/methods"
    (study / "started.json").rename(study / "plan.json")  # that command noted no start
    (study / "starts.txt").unlink()
    stylebench(folder, "keep", "methods.yaml", "--reason", "The same distribution")
    assert to_train(planned("methods.yaml")) == {"stopped"}


def test_plan_carries_nothing_over_and_says_what_the_next_start_will(folder):
    before = set(folder.rglob("*"))
    assert "The next start reads the images again" in stylebench(folder, "plan", "clean.yaml")
    assert set(folder.rglob("*")) == before


def test_the_plans_that_the_release_saved_still_open(folder):
    plans = {plan.study.name: plan for plan in started_plans([])}
    assert plans.keys() == STUDIES.keys()
    several = plans["methods"].study.main.methods["several"]
    assert list(several.parts) == ["stda", "mine.py", "cutmix", "mixstyle.py"]
    assert all(plans["methods"].steps[run.train].request.seconds for run in plans["methods"].runs)


def test_images_that_are_now_read_differently_are_trained_on_again(folder):
    plan = planned("leaky.yaml")
    why = History().why_due(plan.steps, plan.steps[plan.runs[0].train])
    assert why.startswith("changed: the files of folder, or duplicates, masks")


def test_images_whose_second_reading_was_stopped_are_read_once_more(folder):
    plan = plan_study(load_study(["clean.yaml"]), Resolver())
    (log := folder_of(plan.steps[plan.runs[0].train].inputs["data"]) / LOG).parent.mkdir()
    log.write_text(FAILED + died_of(signal.SIGHUP))
    assert to_train(planned("clean.yaml")) == set()


def test_a_changed_imagenet_or_file_of_the_users_is_not_carried_over(folder):
    edit(folder / "mine.py", "b[0] + by", "b[0] - by")
    assert to_train(planned("methods.yaml")) == {*CORRECTED, "stopped", "several"}
    (folder / "data").unlink()
    write_imagenet(folder / "data/imagenet")
    (image := folder / "data/imagenet/val/n00/0.JPEG").write_bytes(image.read_bytes()[::-1])
    assert to_train(planned("imagenet.yaml")) == {"baseline"}


def test_runs_are_not_carried_over_to_code_that_the_user_has_edited(folder):
    edit(
        copy_project(folder) / "src/stylebench/augment/methods/mixup.py", "weight, out", "0.5, out"
    )
    said = " ".join(stylebench(folder, "plan", "methods.yaml").split())
    assert "14 of 19 runs done" in said  # besides the three that are due anyway, two with Mixup
    assert "(changed: the code of stylebench.augment.methods.mixup)" in said
