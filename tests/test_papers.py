"""The paper study: its declarations, its recipes at full size, and its DAG."""

import re
from collections import Counter
from pathlib import Path

import pytest
import torch
from support import CONFIG, CPU, planned, snakemake, stylebench, write_imagenet

from stylebench.core import storage
from stylebench.core.checkpoints import Checkpoints
from stylebench.data.dataset import Dataset, Split
from stylebench.errors import Interrupted
from stylebench.plan.graph import plan_study
from stylebench.runner.markers import marker_of
from stylebench.spec.load import load_study
from stylebench.steps.job import Job
from stylebench.steps.train import prepare
from stylebench.style.stylizer import Stylizer
from stylebench.style.vgg import Encoder
from stylebench.train.loop import Point
from stylebench.train.schedule import learning_rate, phase_of

PAPER = CONFIG / "paper.yaml"
STUDY = load_study([PAPER])

pytestmark = pytest.mark.usefixtures("here")


def test_it_declares_235_published_numbers_in_14_tables_and_12_figures():
    tables = [f"stylemix-{n}" for n in range(3, 9)] + [f"stda-{n}" for n in range(1, 9)]
    figures = [f"stylemix-{n}" for n in range(1, 10)] + [f"stda-{n}" for n in range(2, 5)]
    assert (list(STUDY.tables), list(STUDY.figures)) == (tables, figures)
    cells = [cell for table in STUDY.tables.values() for cell in table.cells()]
    assert len(cells) == len([cell for cell in cells if cell.published]) == 235


def test_the_miniature_changes_no_declaration_and_no_method():
    miniature = load_study([CONFIG / "miniature.yaml"])
    for key in ("tables", "figures", "claims", "recipes"):
        assert getattr(miniature, key) == getattr(STUDY, key)
    for name, experiment in STUDY.experiments.items():
        assert miniature.experiments[name].methods == experiment.methods


@pytest.mark.parametrize(
    ("name", "rates"),
    [
        ("cifar100", {0: 0.25, 149.9: 0.25, 150.1: 0.025, 299: 0.0025}),
        ("cifar100_wrn28-10_half", {119: 0.2, 121: 0.02, 171: 0.002}),
        ("caltech256_long", {59: 0.01, 61: 0.002, 121: 4e-4, 191: 4e-5}),
        ("imagenet", {0: 0.5, 4: 0.75, 8: 1, 11.5: 0.5625, 15: 0.2, 52.5: 0.011, 95: 1.1e-4}),
    ],
)
def test_the_rate_at_an_epoch_is_the_recipes(name, rates):
    training = STUDY.experiments[name].training
    got = {
        e: learning_rate(e / training.epochs, training, phase_of(int(e), training)) for e in rates
    }
    assert got == pytest.approx(rates)


def test_only_stda_infs_networks_and_puzzle_mixs_wrn_have_pytorchs_initialisation():
    names = [name for name, e in STUDY.experiments.items() if e.model.init == "pytorch"]
    assert names[:2] == ["cifar100_wrn28-10", "cifar100_wrn28-10_half"]
    assert names[2:] == ["stl10", "stl10_plain", "caltech256", "caltech256_long"]


def test_the_cells_of_stda_infs_manifold_mixup_are_not_compared():
    cells = [c for name, t in STUDY.tables.items() if "stda" in name for c in t.cells()]
    marked = [cell for cell in cells if cell.incomparable]
    assert marked == [cell for cell in cells if "manifold" in cell.measure.method]
    assert len(marked) == 8


def test_imagenets_three_phases():
    phases = [phase_of(epoch, STUDY.experiments["imagenet"].training) for epoch in range(100)]
    counts = Counter((phase.stored, phase.crop, phase.batch_size) for phase in phases)
    assert counts == {(160, 128, 1024): 15, (352, 224, 448): 85}


def distinct_recipes():
    """Each network and schedule with each set of parts; banks and ratios change no code path."""
    found = {}
    for name, experiment in STUDY.experiments.items():
        for label, method in experiment.methods.items():
            stda = method.parts.get("stda")
            kind = stda and (stda.arguments["styles"], stda.offline)
            found.setdefault((name, *method.parts, kind), (name, label))
    return list(found.values())


@pytest.fixture(scope="module")
def full_plan(tmp_path_factory):
    imagenet = write_imagenet(tmp_path_factory.mktemp("imagenet"))
    return plan_study(load_study([PAPER], {"seeds": [0], "folders": {"imagenet": imagenet}}))


class StopsAfterAStep(Checkpoints):
    def after_step(self, step, state):
        raise Interrupted


@pytest.mark.parametrize(("experiment", "method"), distinct_recipes())
def test_a_recipe_builds_its_real_network_and_takes_a_step(full_plan, experiment, method):
    (run,) = (r for r in full_plan.runs if (r.experiment, r.method) == (experiment, method))
    step, settings = full_plan.steps[run.train], STUDY.experiments[experiment]
    side, classes, *_ = settings.data.extent
    two = Split(torch.randint(256, (2, 3, side, side)).byte(), torch.tensor([0, classes - 1]))
    inputs = {name: Path(name) for name in step.inputs}
    if "stylizer" in inputs:
        style = settings.style
        stylizer = Stylizer(Encoder(style.encoder.architecture), style.depth, style.size, "mixed")
        stylizer.save(inputs["stylizer"])
        storage.save(Path("bank"), "bank", two._asdict())
        storage.save(Path("distances"), "distances", {"distances": 1 - torch.eye(classes)})
    always = [[name, given | {"p": 1}] for name, given in step.settings["parts"]]
    job = Job(step.settings | {"parts": always}, inputs, Path(), CPU, {}, StopsAfterAStep(Path()))

    training, images = prepare(job, Dataset(["class"] * classes, two, {"test": two}))
    if settings.training.phases:  # the last phase has the full-size crops
        training.step, training.curves = 99, [Point(99, "train", "loss", 0)]
    head = training.task.model.head[-1]
    before = head.weight.clone()
    with pytest.raises(Interrupted):
        training.run(images, dict)
    assert 0 < training.sums[0] < torch.inf
    assert head.weight.isfinite().all()
    assert head.weight.grad.any()
    assert not torch.equal(head.weight, before)


def due_rules(here, *targets):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(here / "empty")}
    output = snakemake(here, "--dry-run", "--quiet=rules", "--", *targets, study=PAPER, **offline)
    return {rule: int(n) for rule, n in re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)}


def test_without_imagenet_or_a_network_everything_else_is_planned(here):
    rules = due_rules(here)
    assert (rules["table"], rules["figure"], rules["train"]) == (14, 12, 225)
    said = " ".join(stylebench(here, "plan", PAPER).split())
    assert "can't run, since imagenet was not found. Put its train/ and val/" in said
    assert "In all: 0 of 252 runs done" in said
    assert "stl10_binary.tar.gz into data" in said
    assert "measured on an H100" in said


def test_one_table_builds_only_what_it_needs(here):
    rules = due_rules(here, "results/paper/tables/stylemix-8.md")
    style = ["normalise_encoder", "pretrain_decoder", "assemble_stylizer", "class_distances"]
    needed = {"prepare_data": 2, "fetch_judge": 1, "table": 1, "total": 44}
    needed |= dict.fromkeys(["train", "evaluate", "evaluate_clean"], 4 * 3)
    assert rules == needed | dict.fromkeys(style, 1)


def test_a_runs_evaluations_are_one_job_which_waits_only_for_what_was_asked(here):
    rules = due_rules(here)
    assert rules["evaluate"] == rules["train"] < rules["evaluate_clean"] + rules["evaluate_fusion"]
    plan = planned(PAPER)
    (run, *_) = (r for r in plan.runs if (r.experiment, r.method) == ("stl10", "baseline"))
    assert "styled_out" in run.steps
    rules = due_rules(here, marker_of(run.steps["fgsm"]))
    assert set(rules) == {"prepare_data", "train", "evaluate", "evaluate_fgsm", "total"}


@pytest.mark.parametrize(
    "option", [("--omit-from", "evaluate_fusion"), ("--until", "evaluate_clean", "evaluate_fgsm")]
)
def test_an_evaluation_that_snakemake_is_told_to_leave_out_joins_no_job(here, option):
    output = snakemake(here, "--dry-run", "--printshellcmds", *option)
    commands = "".join(line for line in output.splitlines() if "stylebench.runner" in line)
    assert ",fgsm/" in commands
    assert "fusion/" not in commands


def test_a_mixing_figure_trains_no_classifier(here):
    assert "train" not in due_rules(here, "results/paper/figures/stylemix-3.png")


def test_the_published_adain_files_replace_every_decoder_training(here):
    for name in ("vgg", "decoder"):
        (here / name).write_text(name)
    plan = planned(PAPER, seeds=[0], style={"adain": {"encoder": "vgg", "decoder": "decoder"}})
    kinds = Counter(step.kind for step in plan.steps.values())
    assert (kinds["adain"], kinds["encoder"], kinds["decoder"]) == (2, 0, 0)


def test_a_split_of_caltech256_holds_for_its_runs_and_for_the_decoder(here):
    def data_steps(**folders):
        steps = planned(PAPER, seeds=[0], folders=folders).steps.values()
        return [step for step in steps if (step.kind, step.label) == ("data", "caltech256")]

    (here / "train").mkdir(), (here / "train/001_0001.jpg").touch()
    (seeded,), (theirs,) = data_steps(), data_steps(caltech256_train="train")
    assert theirs.source_paths["train"] == Path("train")
    (here / "train/001_0001.jpg").rename(here / "train/001_0002.jpg")
    assert len({seeded.id, theirs.id, data_steps(caltech256_train="train")[0].id}) == 3


def test_paintings_serve_the_banks_that_they_can_fill_and_textures_the_rest(here):
    write_imagenet(here / "data/paintings", train=6)  # 16 images
    plan = planned(PAPER, seeds=[0])
    banks = {step.label for step in plan.steps.values() if step.kind == "bank"}
    assert {"paintings-random10-seed0", "dtd-random30-seed0"} <= banks
    assert "dtd-random10-seed0" not in banks
