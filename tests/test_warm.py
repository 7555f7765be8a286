"""A job that runs as a fork of the warm process behaves as one of its own would."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from support import TINY, make_steps, planned, wait_for

from stylebench.jobs import warm
from stylebench.plan.layout import CURVES, LOCK, LOG, folder_of
from stylebench.plan.record import has_record


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("warm"))
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        with warm.start_server():
            yield (address := os.environ[warm.ADDRESS])
            del os.environ[warm.ADDRESS]
    assert not Path(address).parent.exists()


def start(epochs):
    plan = planned(TINY, training={"epochs": epochs})
    step = plan.steps[plan.runs[0].train]
    make_steps(plan, step.inputs.values())
    command = [sys.executable, "-m", "stylebench.jobs", plan.save(plan.snapshot), step.id]
    Path("torch.py").write_text("raise ImportError")  # so the job can't do the work itself
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True), step.id


def test_its_output_and_status_are_the_jobs(server):
    job, step = start(epochs=1)
    assert "epoch 1/1" in job.communicate()[1]
    assert (job.returncode, has_record(step)) == (0, True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_it_stops_with_the_job(server, number):
    job, step = start(epochs=10_000 + number)
    with job:
        wait_for((folder_of(step) / CURVES).exists)
        job.send_signal(number)
        job.stderr.read()  # which ends only once the fork has ended too
    assert job.returncode != 0
    with FileLock(folder_of(step) / LOCK, timeout=60):
        is_saved = "Stopped at a checkpoint" in (folder_of(step) / LOG).read_text()
    assert is_saved == (number == signal.SIGTERM)
