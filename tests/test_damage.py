"""Stale and damaged files, killed workflows, and awkward folder names, on a finished study."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from mlflow import MlflowClient
from PIL import Image
from support import (
    NOTHING,
    ROOT,
    TINY,
    copy_project,
    environment,
    finished,
    make_steps,
    planned,
    snakemake,
    stylebench,
    wait_for,
)

from stylebench.cli.main import main
from stylebench.data import digits
from stylebench.errors import StylebenchError
from stylebench.store.aliases import KEPT_FILE, Aliases, Declaration
from stylebench.store.layout import folder_of, result_of
from stylebench.store.record import is_finished


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def flip(path):
    content = bytearray(path.read_bytes())
    content[-2] ^= 1
    path.write_bytes(content)


def due():
    return [step.id for step in planned(TINY).steps.values() if not is_finished(step)]


@pytest.fixture
def store(copy, monkeypatch):
    monkeypatch.chdir(copy)
    assert due() == []
    return Path("results/_store")


@pytest.mark.parametrize("kind", ["train", "fgsm", "data"])
def test_a_damaged_record_is_rebuilt_and_named(kind, store, caplog):
    file = next(store.glob(f"{kind}/*/step.json"))
    whole = file.read_bytes()
    cut(file)
    assert due() == []
    assert (file.read_bytes(), caplog.messages) == (whole, [f"{file} was damaged, and is rebuilt."])


def test_a_record_without_a_whole_twin_costs_its_step_and_stops_no_command(store, capsys):
    folder = next(store.glob("fgsm/*"))
    for name in ("step.json", "begun.json"):
        cut(folder / name)
    assert f"{folder}/step.json is damaged" in stylebench(Path.cwd(), "plan", TINY)
    main(["prune"])
    assert due() == [f"fgsm/{folder.name}"]


def test_plan_names_damage_and_mends_nothing(store, capsys, caplog):
    def files():
        return {path: path.stat().st_mtime_ns for path in Path().rglob("*")}

    first, second, *_ = planned(TINY).runs
    flip(result_of(first.train))
    cut(folder_of(second.train) / "step.json")
    before = files()
    main(["plan", str(TINY)])
    said = capsys.readouterr().out
    assert "3 of 4 runs done" in said
    assert "train is due (damaged)" in said
    assert f"{result_of(first.train)} is damaged" in caplog.text
    assert files() == before


def test_a_record_of_a_later_release_is_not_taken_for_a_damaged_one(store):
    file = next(store.glob("train/*/step.json"))
    file.write_text(json.dumps(json.loads(file.read_text()) | {"version": 2}))
    with pytest.raises(StylebenchError, match="has format 2; update stylebench"):
        due()
    assert file.is_file()


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("train/*/train.safetensors", flip),
        ("train/*/curves.csv", cut),
        ("stylised/*/test-0000.safetensors", cut),
        ("clean/*/clean.safetensors", flip),
    ],
)
def test_a_damaged_result_costs_only_its_own_step(pattern, damage, store, caplog):
    file, before = next(store.glob(pattern)), finished(Path.cwd())
    whole = file.read_bytes()
    damage(file)
    make_steps(planned(TINY))
    assert f"{file} is damaged, so its step is made again." in caplog.messages
    assert [step for step, time in finished(Path.cwd()).items() if time != before[step]] == [
        file.parent
    ]
    assert file.read_bytes() == whole


def test_a_cut_result_is_found_in_a_step_that_has_no_checksums(store):
    step = planned(TINY).runs[0].steps["clean"]
    record = json.loads((folder_of(step) / "step.json").read_text())
    (folder_of(step) / "step.json").write_text(json.dumps(record | {"files": {}}))
    assert due() == []
    cut(result_of(step))
    assert due() == [step]


def test_the_declarations_of_keep_are_rebuilt(here):
    (
        kept := Aliases(declarations=[Declaration(day="2021-01-01", reason="r", steps={"a": "b"})])
    ).save()
    cut(KEPT_FILE)
    assert Aliases.load() == kept
    Aliases.repair()
    assert Aliases.model_validate_json(KEPT_FILE.read_bytes()) == kept
    for file in KEPT_FILE.parent.iterdir():
        cut(file)
    with pytest.raises(StylebenchError, match=r"kept\.json is damaged"):
        Aliases.load()


def test_every_other_file_is_made_again_and_no_step_is(copy):
    steps, table = finished(copy), (copy / "results/tiny/tables/main.md").read_text("utf-8")
    patterns = [
        "_store/plans/*",
        "_store/studies/tiny/*.*",
        "_mlflow/*.*",
        "tiny/*.*",
        "tiny/*/*.*",
    ]
    for file in (file for pattern in patterns for file in copy.glob(f"results/{pattern}")):
        file.write_bytes(file.read_bytes()[: min(5000, file.stat().st_size // 2)] + b"\xff")
    output = snakemake(copy)
    assert "results/_mlflow/mlflow.db was damaged, and is rebuilt" in output
    assert (finished(copy), (copy / "results/tiny/tables/main.md").read_text("utf-8")) == (
        steps,
        table,
    )
    with chdir(copy):
        client = MlflowClient(f"sqlite:///{copy}/results/_mlflow/mlflow.db")
        assert len(client.search_runs([client.get_experiment_by_name("tiny").experiment_id])) == 5
    assert NOTHING in snakemake(copy)


def test_a_style_file_and_an_emptied_database_are_made_again(copy):
    stylizer = copy / "results/tiny/style/stylizer.safetensors"
    whole = stylizer.read_bytes()
    stylizer.write_bytes(whole[:100])
    (copy / "results/_mlflow/mlflow.db").write_bytes(b"S")
    assert "mlflow.db was damaged, and is rebuilt" in snakemake(copy)
    assert stylizer.read_bytes() == whole


@pytest.mark.parametrize("damaged", [False, True])
def test_tables_that_the_study_no_longer_makes_are_removed_and_nothing_else(damaged, copy):
    if damaged:
        (copy / "results/_store/studies/tiny/started.json").write_text("{")
    tables = copy / "results/tiny/tables"
    (tables / "mine.md").write_text("my own")
    (tables / "pgd.tex").write_text("edited for my paper")
    before = set(tables.iterdir())
    snakemake(copy, "--config", "pgd={epsilons: []}")
    assert before - set(tables.iterdir()) == {tables / "pgd.md", tables / "pgd.csv"}
    client = MlflowClient(f"sqlite:///{copy}/results/_mlflow/mlflow.db")
    experiment = client.get_experiment_by_name("tiny").experiment_id
    (results,) = client.search_runs([experiment], "attributes.run_name = 'results'")
    assert "tables/pgd.md" not in {
        f.path for f in client.list_artifacts(results.info.run_id, "tables")
    }


def test_a_live_workflow_holds_its_folder_and_a_killed_one_does_not(here):
    study = ["--config", "seeds=[0]", "training={epochs: 25}"]
    with chdir(here):
        step = planned(TINY, seeds=[0], training={"epochs": 25}).runs[0].train
    arguments = [*study, "--", str(folder_of(step) / "done")]
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "-s",
        ROOT / "Snakefile",
        "-c1",
        "--configfile",
        TINY,
    ]
    with subprocess.Popen(
        [*command, *arguments], env=environment(here), start_new_session=True
    ) as first:
        wait_for((folder_of(step) / "curves.csv").exists)
        os.killpg(first.pid, signal.SIGSTOP)
        try:
            assert "cannot be locked" in snakemake(here, *arguments, fails=True)
        finally:
            os.killpg(first.pid, signal.SIGKILL)
    snakemake(here, *arguments)
    assert len(finished(here, "train")) == 1


def test_a_study_runs_in_a_folder_of_any_name_on_images_in_another(study, tmp_path):
    name = os.fsdecode(b"a {b} 'c\" $d `e` %41 ?f #g [h] *:;\\ \xc3\xa9 \xe9\n")
    images, labels = digits.read(Path()).train.first_per_class(5)
    for n, (image, label) in enumerate(zip(images, labels.tolist(), strict=True)):
        (own := tmp_path / name / name / f"{name}{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.permute(1, 2, 0).numpy()).save(own / f"{name}{n}.png")
    main(
        [
            "init",
            str(folder := tmp_path / name / f"{name} study"),
            "--data",
            str(tmp_path / name / name),
        ]
    )
    shutil.copy(study / "results/tiny/style/stylizer.safetensors", folder / "s")
    text = (folder / "config/study.yaml").read_text("utf-8")
    (folder / "config/study.yaml").write_text(text.partition("  mixup:")[0], "utf-8")
    small = ["seeds=[0]", "training={epochs: 1}", "style={weights: s}", "unseen_styles=0"]
    snakemake(folder, "--config", *small, study=None)
    assert len(list(folder.glob("results/*/report.html"))) == 1
    assert (folder / "results/_mlflow/mlflow.db").stat().st_size
    assert list(tmp_path.iterdir()) == [tmp_path / name]


def test_a_reader_that_leaves_early_gets_no_traceback(here):
    command = [sys.executable, "-m", "stylebench", "plan", TINY]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("message", "status"),
    [("Stopped at a checkpoint after step 3", "KILLED"), ("The loss is not finite", "FAILED")],
)
def test_a_stopped_run_is_not_a_failed_one_in_mlflow(message, status, store):
    plan = planned(TINY)
    (folder_of(plan.runs[0].train) / "step.json").unlink()
    (folder_of(plan.runs[0].train) / "log.txt").write_text(f"FAILED: {message}")
    main(["track"])
    client = MlflowClient(f"sqlite:///{Path.cwd()}/results/_mlflow/mlflow.db")
    experiment = client.get_experiment_by_name("tiny").experiment_id
    (run,) = client.search_runs([experiment], "attributes.run_name = 'baseline-seed0'")
    assert run.info.status == status


LATE = """
rule late:
    output: "late.txt"
    shell: "(sleep 3; touch late.txt) >/dev/null 2>&1 &"
"""


def test_sigterm_ends_the_workflow_while_it_winds_up_a_job(here):
    """A file that shows late, as on a network file system, makes that moment last."""
    with (copy_project(here) / "Snakefile").open("a") as file:
        file.write(LATE)
    command = [sys.executable, "-m", "snakemake", "late.txt", "-c1", "--latency-wait=30"]
    with (log := here / "log.txt").open("w") as file:
        workflow = subprocess.Popen(command, env=environment(here), stdout=file, stderr=file)
    try:
        wait_for(lambda: "Waiting at most" in log.read_text())
        workflow.terminate()
        wait_for(lambda: workflow.poll() is not None, seconds=60)
    finally:
        workflow.kill()
