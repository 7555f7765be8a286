"""The tiny study's runs in MLflow: in its own database, and on a real server on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from support import NOTHING, TINY, environment, free_port, python, snakemake, stylebench, wait_for

from stylebench.errors import StylebenchError
from stylebench.plan.plan import Plan
from stylebench.store.aliases import Aliases, Declaration
from stylebench.store.layout import folder_of
from stylebench.tracking.client import MlflowClient
from stylebench.tracking.sync import sync, watch

NAMES = ["NA-seed0", "NA-seed1", "baseline-seed0", "baseline-seed1", "results"]
SECRET = "s3cr3t-w0rd"


@pytest.fixture
def plan(copy, monkeypatch):
    monkeypatch.chdir(copy)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return Plan.load(Path("results/_store/studies/tiny/plan.json"))


def tracked(address=None):
    client = MlflowClient(address or f"sqlite:///{Path.cwd()}/results/_mlflow/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("tiny").experiment_id])
    assert sorted(run.info.run_name for run in runs) == NAMES
    return client, {run.info.run_name: run for run in runs}


def loss_steps(client, run):
    return [point.step for point in client.get_metric_history(run.info.run_id, "curve/train/loss")]


def assert_whole(address=None):
    client, runs = tracked(address)
    run = runs["NA-seed1"]
    assert run.info.status == "FINISHED"
    assert (run.data.params["parts.stda.p"], run.data.params["decoder.steps"]) == ("0.3", "200")
    tags = ("mlflow.source.git.commit", "torch", "hardware", "data_fingerprint")
    assert all(run.data.tags[tag] for tag in tags)
    assert loss_steps(client, run) == [1, 2]
    metrics = pd.read_csv("results/tiny/metrics.csv", keep_default_na=False)
    rows = metrics.query("method == 'NA' and seed == 1").itertuples()
    finals = {key: value for key, value in run.data.metrics.items() if "curve" not in key}
    assert finals == pytest.approx({f"{row.split}/{row.metric}": row.value for row in rows})
    for name in ("tables/main.tex", "figures/fgsm.png"):
        fetched = client.download_artifacts(runs["results"].info.run_id, name, ".")
        assert Path(fetched).read_bytes() == Path("results/tiny", name).read_bytes()


def test_every_run_is_there_once_however_often_it_is_synced_in_a_moved_folder(plan):
    sync(plan)
    sync(plan)
    assert_whole()
    assert str(Path.cwd()) in tracked()[1]["results"].info.artifact_uri


def test_a_deleted_database_is_rebuilt(plan, copy):
    Path("results/_mlflow/mlflow.db").unlink()
    snakemake(copy)
    assert_whole()


def test_a_watched_run_that_goes_back_and_resumes_is_one_run_with_each_step_once(plan, copy):
    shutil.rmtree("results/_mlflow")
    folder = folder_of(plan.runs[-1].train)
    curves = (folder / "curves.csv").read_text()
    first_epoch = curves.partition("\n2,")[0]
    (folder / "step.json").rename("step.json")
    (folder / "curves.csv").write_text(first_epoch)
    seen = []

    def wait(seconds):
        client, runs = tracked()
        seen.append((runs["NA-seed1"].info.status, loss_steps(client, runs["NA-seed1"])))
        (folder / "curves.csv").write_text(first_epoch if len(seen) == 2 else curves)
        if len(seen) == 3:
            Path("step.json").rename(folder / "step.json")
        return len(seen) == 3

    watch(lambda: [plan], wait)
    assert seen == [("RUNNING", [1]), ("RUNNING", [1, 2]), ("RUNNING", [1, 2])]
    assert_whole()


def assert_no_secret_in(folder, output):
    assert SECRET not in output
    files = (path for path in folder.rglob("*") if path.is_file())
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


def test_a_server_that_is_down_fails_nothing_and_catches_up_later(plan, copy):
    port, home = free_port(), copy.with_name("server")
    address = {"MLFLOW_TRACKING_URI": f"http://someone:{SECRET}@127.0.0.1:{port}"}
    output = snakemake(copy, **address)
    assert f"MLflow at http://127.0.0.1:{port} is not up to date" in output

    home.mkdir()
    options = ["--backend-store-uri=sqlite:///server.db", "--workers=1", f"--port={port}"]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    server = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", "--host=127.0.0.1", *options],
        cwd=home,
        env=environment(home, **quiet),
        start_new_session=True,
    )
    try:
        wait_for(lambda: listens(port))
        output += snakemake(copy, **address)
        assert NOTHING in snakemake(copy, **address)
        output += stylebench(copy, "track", TINY, **address)
        assert f"tiny is up to date in http://127.0.0.1:{port}" in output
        assert_whole(f"http://127.0.0.1:{port}")
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    assert_no_secret_in(copy.parent, output)


def test_a_server_that_never_answers_is_asked_once(plan, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(StylebenchError, match="not up to date"):
            sync(plan)
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_a_long_password_is_kept_out_of_a_message_that_is_cut_short(plan, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:{SECRET * 40}@127.0.0.1:{free_port()}")
    with pytest.raises(StylebenchError) as refusal:
        sync(plan)
    assert SECRET not in str(refusal.value)


def test_a_later_declaration_reaches_the_runs_that_were_made_from_its_steps(plan):
    sync(plan)
    steps = {"a new name": plan.samples.named["distances"]}
    Aliases(declarations=[Declaration(day="2021-01-01", reason="A rename", steps=steps)]).save()
    sync(plan)
    tags = {name: run.data.tags.get("kept_after_code_change") for name, run in tracked()[1].items()}
    assert (tags["NA-seed0"], tags["baseline-seed0"]) == ("A rename", None)


def test_a_question_mark_in_the_folders_name_puts_no_file_outside_it(plan, copy, monkeypatch):
    shutil.rmtree("results/_mlflow")
    monkeypatch.chdir(folder := copy.rename(copy.with_name("does it help?")))
    stylebench(folder, "track")
    assert list(folder.parent.iterdir()) == [folder]
    assert_whole("sqlite:///results/_mlflow/mlflow.db")


def test_mlflows_telemetry_is_off_before_mlflow_is_imported(here):
    Path("mlflow.py").write_text("import os; print(os.getenv('MLFLOW_DISABLE_TELEMETRY'))")
    code = "import stylebench.tracking.client"
    assert python(here, "-c", code, fails=True, MLFLOW_DISABLE_TELEMETRY="").startswith("true\n")
