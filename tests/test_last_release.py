"""A store and run files that version 0.2.0 really makes, opened by today's code."""

import json
import shutil
from pathlib import Path

import pytest
from renew_names import source_of, todays_manifest
from seeded_results import UNDECLARED, changed_results, corrected, steps_of
from support import (
    CONFIG,
    ROOT,
    copy_project,
    edit,
    planned,
    python,
    stylebench,
)
from test_upgrade import BASELINE, COMMITS, COMMON, DIGITS, MINE, PARTS, to_train, write_inputs

from stylebench.metrics.clean import CLEAN
from stylebench.report.captions import kept_reasons
from stylebench.report.metrics import tidy
from stylebench.report.run_files import export_run
from stylebench.report.scores import Scores
from stylebench.spec.parts import BUILT_IN
from stylebench.store.history import History
from stylebench.store.layout import folder_of
from stylebench.store.migration.v0_2 import VERSIONS
from stylebench.store.record import is_finished
from stylebench.store.run_files import RunFile

HIDDEN = (
    "  dsu: {dsu: {}}\n  efdmix: {efdmix: {}}\n  mixstyle: {mixstyle: {}}\n  moex: {moex: {}}\n"
)
# Those that test_upgrade.py can't compare, since 0.1.0 lacked them or drew otherwise.
NEWER = ("augmix", "randaugment", "randconv", "trivialaugment")
SMALL = f"{DIGITS}seeds: [0]\nevaluate: []\nmodel: {{width: 4}}\ntraining: {{epochs: 1}}\n"
STUDIES = {
    "small": f"{SMALL}methods:\n  baseline: {{}}\n  mixup: {{mixup: {{}}}}\n",
    "newer": f"{SMALL}methods:\n  baseline: {{}}\n  tuned: {{cutout: {{size: [4, 8]}}}}\n"
    + "".join(f"  {part}: {{{part}: {{}}}}\n" for part in NEWER),
    "parts": f"{COMMON}{DIGITS}methods:\n  baseline: {{}}\n{HIDDEN}"
    "  several: {stda: {p: 0.9}, mine.py: {}, cutmix: {}}\n  stopped: {cutout: {size: 4}}\n",
    "stem": COMMON.replace("width: 4}", "name: timm/test_resnet}", 1)
    + f"{DIGITS}evaluate: []\nmethods:\n  baseline: {{}}\n{HIDDEN}",
    "clean": f"{COMMON}{BASELINE}evaluate: []\ndata: {{folder: clean, size: 32}}\n",
    "imagenet": f"{BASELINE}seeds: [0]\nevaluate: []\ndata: {{name: imagenet}}\n"
    "model: {width: 4}\ntraining: {epochs: 1, phases: {a: {until: 1, crop: 32, batch_size: 3}}}\n",
}
# Through the release's own planner and jobs, in one process.
MAKE = """
import sys
from contextlib import suppress
from stylebench.errors import Interrupted
from stylebench.plan.graph import plan_study
from stylebench.report.run_files import export_finished
from stylebench.runner.execute import execute_step
from stylebench.spec.load import load_study
from stylebench.store.record import is_finished
for name in sys.argv[1:]:
    plan = plan_study(load_study([f"{name}.yaml"]))
    plan.save(plan.snapshot), plan.save(plan.last_started), plan.note_start()
    stopped = [run.train for run in plan.runs if run.method == "stopped"]
    for step in plan.lineage(s for run in plan.runs for s in run.steps.values()):
        if not is_finished(step) and step.inputs.get("train") not in stopped:
            with suppress(Interrupted):
                execute_step(plan, step, **({"deadline": 0} if step.id in stopped else {}))
    export_finished(plan, list(plan.steps))
"""


def write_studies(folder):
    write_inputs(folder)
    for name, text in STUDIES.items():
        (folder / f"{name}.yaml").write_text(text)


@pytest.fixture(scope="module")
def as_released(tmp_path_factory):
    """The environment in which a command runs the release's code."""
    return {"PYTHONPATH": str(source_of(COMMITS["0.2.0"], tmp_path_factory.mktemp("release")))}


@pytest.fixture(scope="module")
def released(tmp_path_factory, as_released):
    write_studies(folder := tmp_path_factory.mktemp("released"))
    python(folder, "-c", MAKE, *STUDIES, **as_released)
    return folder


@pytest.fixture
def folder(released, here):
    return shutil.copytree(released, here, dirs_exist_ok=True)


@pytest.fixture
def files(released, here):
    """The run files alone, as a colleague would send them."""
    write_studies(here)
    for name in STUDIES:
        shutil.copytree(released / "results" / name / "runs", here / "results/sent" / name)
    return here


@pytest.mark.parametrize("study", STUDIES)
def test_what_is_carried_over_is_what_todays_code_makes(
    folder, tmp_path_factory, study, monkeypatch
):
    # Kept features may round differently, by as little as test_kept_content.py allows.
    monkeypatch.setattr("stylebench.style.kept_content.cache_bytes", lambda device: 0)
    plan = planned(f"{study}.yaml")
    rerun, stopped = corrected(plan, VERSIONS), [r for r in plan.runs if r.method == "stopped"]
    due = {step.id for step in steps_of(plan) if not is_finished(step)}
    assert due - rerun == {step for run in stopped for step in run.steps.values()} - rerun
    assert all(list(folder_of(s).glob("checkpoint-*")) for s in {r.train for r in stopped} - rerun)
    write_studies(fresh := tmp_path_factory.mktemp("fresh"))
    assert changed_results(f"{study}.yaml", VERSIONS, fresh) == [], UNDECLARED


def test_every_method_is_compared_with_a_release():
    assert {*PARTS, *NEWER, "moex"} == BUILT_IN.keys()


COMPARE = """
from seeded_results import changed_results
from stylebench.store.migration.v0_2 import VERSIONS
print(*changed_results("small.yaml", VERSIONS, "fresh", ["train"]))
"""


def test_a_release_that_changes_a_result_must_raise_a_version(folder):
    package = copy_project(folder) / "src/stylebench"
    edit(package / "augment/methods/mixup.py", "weight, out", "0.5, out")
    (package / "store/manifest.json").write_text(json.dumps(todays_manifest(package.parent)))
    (folder / "fresh").mkdir()
    write_studies(folder / "fresh")
    path = f"{package.parent}:{ROOT / 'tests'}"
    said = python(folder, "-c", COMPARE, PYTHONPATH=path)
    assert said.splitlines()[-1] == "train/digits-convnet-mixup-seed0"

    correction = '\n    "stylebench.augment.methods.mixup": ["Mixup now mixes evenly"],'
    edit(package / "store/versions.py", "CORRECTIONS = {", "CORRECTIONS = {" + correction)
    assert python(folder, "-c", COMPARE, PYTHONPATH=path).splitlines()[-1] == ""
    said = stylebench(folder, "plan", "small.yaml")
    assert "1 of 2 runs done" in said
    assert "train is due (changed: Mixup now mixes evenly): mixup" in said


@pytest.mark.parametrize("study", STUDIES)
def test_its_run_files_count(files, study):
    plan = planned(f"{study}.yaml")
    assert plan.refused == {}
    assert {run.method for run in plan.runs if not run.file} <= {"stopped"}


@pytest.mark.parametrize("study", ["parts", "clean"])
def test_todays_metrics_of_its_predictions_are_those_in_its_run_files(folder, study):
    plan, compared = planned(f"{study}.yaml"), set()
    released = [RunFile.load(path) for path in Path("results", study, "runs").iterdir()]
    for file in released:
        (run,) = (run for run in plan.runs if run.method == file.header.method)
        today = RunFile.load(export_run(plan, run))
        assert today.outcomes.items() >= file.outcomes.items()
        assert today.header.predictions == file.header.predictions
        for name, scored in file.header.evaluations.items():
            values = {(m.split, m.name): m.value for m in today.header.evaluations[name].metrics}
            for metric in scored.metrics:
                assert values[metric.split, metric.name] == pytest.approx(metric.value, abs=1e-9)
            assert today.header.evaluations[name].sweep == scored.sweep
            compared.add(name)
    assert compared == ({"clean", "fgsm", "pgd", "fusion"} if study == "parts" else {"clean"})


def test_its_run_files_count_without_a_metric_that_was_added_later(files, monkeypatch):
    monkeypatch.setitem(CLEAN, "newer", CLEAN["top1"]._replace(added_later=True))
    plan = planned("small.yaml")
    assert set(tidy(Scores(plan), "metrics")["metric"]) == CLEAN.keys() - {"newer"}


@pytest.mark.parametrize("file", ["metrics/clean.py", "spec/evaluations.py"])
def test_its_run_files_do_not_count_for_scoring_that_the_user_has_edited(files, file):
    edit(copy_project(files) / "src/stylebench" / file, "\ndef ", "\ndef unused(): pass\ndef ")
    assert "other code made it" in " ".join(stylebench(files, "plan", "small.yaml").split())


def test_a_changed_setting_is_the_only_reason_that_is_given(folder):
    plan = planned("parts.yaml", training={"epochs": 3})
    assert (
        History().why_due(plan.steps, plan.steps[plan.runs[0].train]) == "changed: training.epochs"
    )


@pytest.mark.parametrize("where", ["folder", "files"])
def test_an_edit_of_a_users_file_counts_unless_the_release_was_told_to_keep_it(
    request, where, as_released
):
    folder = request.getfixturevalue(where)
    Path("mine.py").write_text(MINE.replace("b[0] + by", "0 + b[0] + by"))
    assert to_train(planned("parts.yaml")) == {"stopped", "several"}
    stylebench(folder, "keep", "parts.yaml", "--reason", "Harmless", **as_released)
    assert to_train(plan := planned("parts.yaml")) == {"stopped"}
    assert kept_reasons(plan.steps.values()) == ["Harmless"]


def test_once_carried_over_a_run_is_due_after_an_edit_that_the_release_overlooked(folder):
    planned("parts.yaml")
    edit(Path("mine.py"), "b, rng", "b: tuple, rng")
    assert to_train(planned("parts.yaml")) == {"stopped", "several"}


def test_runs_are_not_carried_over_to_code_that_the_user_has_edited(folder):
    edit(copy_project(folder) / "src/stylebench/augment/methods/dsu.py", "1e-6", "1e-5")
    said = " ".join(stylebench(folder, "plan", "parts.yaml").split())
    assert "5 of 7 runs done" in said
    assert "(changed: the code of stylebench.augment.methods.dsu): dsu" in said


def test_a_store_of_the_development_version_that_made_the_committed_runs(here, tmp_path_factory):
    write_studies(here)
    code = source_of(COMMITS["0.3.0.dev0"], tmp_path_factory.mktemp("development"))
    python(here, "-c", MAKE, "small", PYTHONPATH=str(code))
    assert to_train(planned("small.yaml")) == set()


def test_the_committed_run_files_count(here):
    runs = shutil.copytree(ROOT / "results/_measured/stl10-small/runs", here / "results/runs")
    # The paintings are not here. A file that was made from them counts all the same.
    plan = planned(CONFIG / "stl10-small.yaml", style={"out_of_data": ["paintings", "tiles"]})
    assert plan.refused == {}
    assert sum(bool(run.file) for run in plan.runs) == len(list(runs.iterdir())) > 0
