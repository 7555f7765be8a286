"""After each kind of change, the jobs that the real DAG holds."""

import re
import shutil
import subprocess
from contextlib import chdir
from itertools import product

import pytest
from support import (
    NOTHING,
    copy_project,
    edit,
    example_in,
    finished,
    make_steps,
    planned,
    snakemake,
    stylebench,
    write_shard,
)

from stylebench.data import digits

STUDY = """\
seeds: [0]
data: {name: cifar100}
model: {width: 4}
training: {epochs: 1}
style:
  encoder: {architecture: vgg16}
  depth: relu1_1
  decoder: {steps: 200, batch_size: 4, learning_rate: 1e-2}
  bank: {size: 3}
methods:
  baseline: {}
  mixup: {mixup: {alpha: 1}}
  cutmix: {cutmix: {}}
  stda: {stda: {}}
fgsm: {epsilons: [1/255]}
pgd: {epsilons: []}
unseen_styles: 0
fusion: {rounds: [1], methods: [baseline]}
"""
FILE = "config/mine.yaml"
METHODS = ["baseline", "cutmix", "mixup", "stda"]
REPORTS = ["charts", "metrics", "page", "readme", "samples", "style_files", "tables", "track"]

SAMPLES = ("samples", "style_files")


def write_images(path, seed):
    images = digits.read(path).train.images[120 * seed :][:120].permute(0, 2, 3, 1).numpy()
    write_shard(path, images, [0, 1, 2] * 40, ["a", "b", "c"])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = copy_project(tmp_path_factory.mktemp("built"))
    (folder / FILE).write_text(STUDY)
    for seed, split in enumerate(("train", "test")):
        write_images(folder / f"data/{split}.parquet", seed)
    with chdir(folder):
        make_steps(planned(FILE))
    snakemake(folder, study=FILE)
    return folder


@pytest.fixture
def project(built, tmp_path):
    return shutil.copytree(built, tmp_path / "moved")


def results_in(project):
    return {path: path.stat().st_mtime_ns for path in (project / "results").rglob("*")}


def due(project):
    """The labels of the steps that are due, by rule; and the reports that are."""
    before = results_in(project)
    output = snakemake(project, "--dry-run", study=FILE)
    assert results_in(project) == before
    steps = {}
    for rule, label in re.findall(r"(?m)^Job \d+: (\w+): (?:.*, as )?(.+)-[0-9a-f]{12}$", output):
        steps.setdefault(rule, []).append(re.sub(r"cifar100-?(convnet-)?|-seed0", "", label))
    # One job makes all the due evaluations of a run.
    evaluated = {label for rule in steps if rule.startswith("evaluate_") for label in steps[rule]}
    assert sorted(steps.pop("evaluate", [])) == sorted(evaluated)
    reports = [report for report in REPORTS if re.search(rf"^{report} +1$", output, re.MULTILINE)]
    assert bool(steps or reports) == (NOTHING not in output), output
    return {rule: sorted(labels) for rule, labels in steps.items()}, reports


def runs(*names):
    return {rule: list(names) for rule in ("train", "evaluate_clean", "evaluate_fgsm")}


def change_code(project, module):
    """A statement that runs as the module loads counts for all who use it."""
    with (project / "src/stylebench" / module).open("a") as file:
        file.write("\nglobals().update(CHANGED=True)\n")


def test_nothing_in_a_moved_folder_without_snakemakes_notes(project):
    shutil.rmtree(project / ".snakemake")
    assert due(project) == ({}, [])


def test_nothing_after_comments_docstrings_and_touched_files(project):
    edit(project / "src/stylebench/train/loop.py", '"""', '# A comment.\n"""Reworded. ')
    edit(project / "src/stylebench/report/tables/standard.py", '"""', '"""Reworded. ')
    edit(project / "workflow/rules/common.smk", "--threads {{threads}}", "--threads={{threads}}")
    edit(project / FILE, "seeds", "# A comment.\nseeds")
    for folder in ("src", "data", "workflow"):
        for path in (project / folder).rglob("*"):
            path.touch()
    assert due(project) == ({}, [])


def test_no_step_after_every_result_is_touched_in_reverse_order(project):
    for folder in sorted(finished(project), key=finished(project).get, reverse=True):
        for path in (project / folder).iterdir():
            path.touch()
    assert due(project)[0] == {}


def test_no_step_after_a_git_checkout_there_and_back(project):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *words], cwd=project, check=True, capture_output=True)

    git("init", "--initial-branch=here")
    git("add", "src/stylebench/train/loop.py", "data")
    git("commit", "--message=Here")
    git("checkout", "-b", "there")
    change_code(project, "train/loop.py")
    write_images(project / "data/train.parquet", 9)
    git("commit", "--all", "--message=There")
    assert due(project)[0]["train"] == METHODS
    git("checkout", "here")
    assert due(project)[0] == {}


@pytest.mark.parametrize("module", ["report/tables/standard.py", "report/figures/charts.py"])
def test_table_or_plot_code(project, module):
    change_code(project, module)
    assert due(project) == ({}, REPORTS)


def test_a_new_seed(project):
    edit(project / FILE, "seeds: [0]", "seeds: [0, 1]")
    steps, _ = due(project)
    assert steps["train"] == [f"{method}-seed1" for method in METHODS]
    assert all(label.endswith("seed1") for labels in steps.values() for label in labels)


def test_a_new_method(project):
    edit(project / FILE, "\nmethods:", "\nmethods:\n  cutout: {cutout: {}}")
    assert due(project) == (runs("cutout"), REPORTS)


def test_a_new_table(project):
    table = "{title: T, columns: {fused: {metric: fusion_top1_m1}}, rows: {S: {method: stda}}}"
    edit(project / FILE, "seeds", f"tables: {{mine: {table}}}\nseeds")
    assert due(project)[0] == {"evaluate_fusion": ["stda"]}


def test_one_methods_setting(project):
    edit(project / FILE, "alpha: 1", "alpha: 2")
    assert due(project) == (runs("mixup"), REPORTS)
    assert "train is due (changed: mixup.alpha): mixup\n" in stylebench(project, "plan", FILE)


def test_an_upgrade_is_one_reason(project):
    for module in (project / "src/stylebench/core").glob("*.py"):
        change_code(project, f"core/{module.name}")
    edit(project / FILE, "alpha: 1", "alpha: 2")
    said = stylebench(project, "plan", FILE)
    assert "(changed: mixup.alpha, the code of many modules): mixup\n" in said
    assert "(changed: the code of many modules): baseline, " in said


def test_one_methods_code(project):
    change_code(project, "augment/methods/cutmix.py")
    assert due(project) == (runs("cutmix"), REPORTS)
    said = stylebench(project, "plan", FILE)
    assert "train is due (changed: the code of stylebench.augment.methods.cutmix): cutmix\n" in said
    assert "3 of 4 runs done" in said
    assert "follow 3 finished training(s)" in " ".join(said.split())


def test_the_epsilon_list(project):
    edit(project / FILE, "[1/255]", "[1/255, 8/255]")
    assert due(project) == ({"evaluate_fgsm": METHODS}, REPORTS)


def test_more_fusion_rounds(project):
    edit(project / FILE, "rounds: [1]", "rounds: [1, 5]")
    assert due(project)[0] == {"stylise_test_images": ["seed0"], "evaluate_fusion": ["baseline"]}


def test_the_decoders_settings(project):
    edit(project / FILE, "steps: 200", "steps: 201")
    network = {rule: ["vgg16-relu1_1"] for rule in ("pretrain_decoder", "assemble_stylizer")}
    fusion = {"stylise_test_images": ["seed0"], "evaluate_fusion": ["baseline"]}
    assert due(project)[0] == runs("stda") | network | fusion
    assert "train is due (changed: decoder.steps): stda\n" in stylebench(project, "plan", FILE)


def test_the_trainers_code(project):
    change_code(project, "train/loop.py")
    assert due(project)[0] == runs(*METHODS) | {"evaluate_fusion": ["baseline"]}


def test_the_images(project):
    write_images(project / "data/train.parquet", 9)
    assert sum(map(len, due(project)[0].values())) == len(finished(project))
    assert "changed: the files of cifar100" in stylebench(project, "plan", FILE)


def test_a_deleted_run_takes_its_evaluations_with_it(project):
    shutil.rmtree(next(project.glob("results/_store/train/*-mixup-*")))
    assert due(project)[0] == runs("mixup")


def test_a_damaged_run_is_shown_as_due_with_its_evaluations(project):
    next(project.glob("results/_store/train/*-mixup-*/train.safetensors")).write_text("cut")
    assert due(project) == (runs("mixup"), [r for r in REPORTS if r not in SAMPLES])


def test_a_setting_changed_run_and_changed_back_then_pruned(project):
    before = finished(project)
    edit(project / FILE, "alpha: 1", "alpha: 2")
    with chdir(project):
        make_steps(planned(FILE))
    edit(project / FILE, "alpha: 2", "alpha: 1")
    assert due(project)[0] == {}
    others = finished(project).keys() - before.keys()
    assert len(others) == 3

    assert (project / "config/pacs.yaml").is_file()  # whose images are not here
    listed = stylebench(project, "prune")
    assert {line.split()[-1] for line in listed.splitlines()[:-1]} == set(map(str, others))
    assert len(finished(project)) == len(before) + 3
    stylebench(project, "prune", "--delete")
    assert finished(project) == before


def test_pruning_spares_the_runs_behind_the_present_tables(project):
    before = finished(project)
    change_code(project, "train/loop.py")
    due(project)
    stylebench(project, "prune", "--delete")
    assert finished(project) == before


def test_a_change_declared_harmless_keeps_the_runs_and_is_shown_with_them(project):
    before = finished(project)
    change_code(project, "core/pixels.py")
    edit(project / FILE, "alpha: 1", "alpha: 2")
    stylebench(project, "keep", FILE, "--reason", "Only a constant was added")
    assert due(project)[0] == runs("mixup")
    edit(project / FILE, "alpha: 2", "alpha: 1")
    stylebench(project, "keep", FILE, "--reason", "Only a constant was added")
    snakemake(project, "--", "results/mine/tables/main.md", study=FILE)
    assert finished(project) == before
    assert "Only a constant was added." in (project / "results/mine/tables/main.md").read_text()
    edit(project / "src/stylebench/core/pixels.py", "CHANGED=True", "CHANGED=2")
    assert due(project)[0]["train"] == METHODS


def test_keeping_a_run_of_stylebench_train_after_a_module_moved_and_changed(project):
    shutil.rmtree(project / "results")
    stylebench(project, "train", FILE, "mixup")
    before, package = finished(project), project / "src/stylebench"
    (package / "train/schedule.py").rename(package / "train/rates.py")
    for module in ("loop", "batches"):
        edit(package / f"train/{module}.py", "train.schedule", "train.rates")
    change_code(project, "train/rates.py")
    said = stylebench(project, "keep", FILE, "--reason", "Moved")
    modules = ", ".join(f"stylebench.train.{name}" for name in ("batches", "loop", "rates"))
    assert said == f"Kept 1 train step(s).\nTheir code differs in: {modules}.\n"
    stylebench(project, "train", FILE, "mixup")
    assert finished(project) == before


@pytest.mark.parametrize(
    "forced", [["--forcerun", "train", "evaluate_fgsm", "page"], ["--forceall"]]
)
def test_forcing_redoes_reports_and_says_why_it_redoes_no_step(project, forced):
    output = snakemake(project, "--dry-run", *forced, study=FILE)
    assert re.search(r"\d+ finished step\(s\) are forced, and are not redone: .* delete", output)
    assert re.search("^page +1$", output, re.MULTILINE)
    assert not re.search("^(train|evaluate.*) +[0-9]+$", output, re.MULTILINE)


def test_a_forced_step_keeps_its_files(project):
    (step, *_) = finished(project, "train")
    before = {path: path.read_bytes() for path in (project / step).iterdir()}
    assert "1 finished step(s) are forced" in snakemake(
        project, "--force", "--", step / "done", study=FILE
    )
    assert {path: path.read_bytes() for path in (project / step).iterdir()} == before


def test_looking_at_the_workflow_writes_nothing_and_shows_all_of_it(project):
    edit(project / FILE, "{mixup: {alpha: 1}}", "{stylecutmix_auto: {}}")
    before = results_in(project)
    rules = snakemake(project, "--list-rules", study=FILE).splitlines()[1:]
    assert "train (Train one method with one seed." in " ".join(rules)
    assert all(re.fullmatch(r"\w+ \(.+\.\)", line) for line in rules)
    graph = snakemake(project, "--rulegraph", "mermaid-js", study=FILE)
    names = dict(re.findall(r"(id\d+)\[(\w+)\]", graph))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(id\d+) --> (id\d+)", graph)}
    documented = {
        edge
        for line in example_in("docs/reference/commands.md", "mermaid").splitlines()[1:]
        for edge in product(*(side.strip().split(" & ") for side in line.split("-->")))
        if "evaluate_pgd" not in edge
    }
    assert {edge for edge in edges if "all" not in edge} == documented
    lints = re.findall(r"^ +\* (.*)", snakemake(project, "--lint", study=FILE, fails=True), re.M)
    assert set(lints) == {"Specify a conda environment or container for each rule.:"}
    assert results_in(project) == before


def test_keeping_never_reaches_back_past_the_last_start(project):
    edit(
        project / "src/stylebench/augment/methods/mixup.py",
        "def mixup(",
        "abs(1)  # a real fix\ndef mixup(",
    )
    snakemake(
        project, "--", "results/mine/figures/data.png", study=FILE
    )  # a start that trains none
    change_code(project, "train/loop.py")
    said = stylebench(project, "keep", FILE, "--reason", "Harmless")
    assert "Their code differs in: stylebench.train.loop.\n" in said
    assert due(project)[0] == runs("mixup")


def test_a_networks_definition(project):
    edit(
        project / "src/stylebench/spec/training.py",
        "return self.width or self.network.width,",
        "return 2 * (self.width or self.network.width),",
    )
    assert due(project)[0]["train"] == METHODS


def test_an_old_report_that_git_brings_back(project):
    (project / "results/mine/tables/main.md").write_text("an earlier table")
    for name in ("mine/README.md", "_mlflow/mine.synced"):
        (project / "results" / name).touch()
    assert due(project) == ({}, REPORTS)


def test_pruning_spares_what_was_made_from_files_that_are_away(project):
    before = finished(project)
    for path in project.glob("data/*.parquet"):
        path.rename(path.with_suffix(".away"))
    shutil.rmtree(project / "results/_store/studies")
    assert f"{len(before)} more are spared" in stylebench(project, "prune", "--delete")
    assert finished(project) == before


def test_a_run_that_was_redone_for_another_target(project):
    shutil.rmtree(next(project.glob("results/_store/train/*-mixup-*")))
    with chdir(project):
        make_steps(planned(FILE))
    steps, reports = due(project)
    assert (steps, "tables" in reports) == ({}, True)
