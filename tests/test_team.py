"""One run on several processes, through torchrun; and several runs on one machine's GPUs."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
import torch
from support import (
    ROOT,
    TINY,
    assert_same_weights,
    environment,
    make_steps,
    planned,
    python,
    wait_for,
)
from torch.testing import assert_close

from stylebench.core import storage
from stylebench.core.team import Team
from stylebench.errors import StylebenchError
from stylebench.plan.gpus import claimed_gpus, visible_gpus
from stylebench.plan.layout import folder_of, result_of
from stylebench.plan.record import Record


@pytest.mark.parametrize(("count", "size"), [(11, 2), (1, 2), (3, 4), (448, 3)])
def test_shares_hold_each_row_once(count, size):
    shares = [range(count)[Team(rank, size).share(count)] for rank in range(size)]
    assert [row for share in shares for row in share] == list(range(count))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


def test_two_processes_take_the_steps_of_one_and_test_each_image_once(tmp_path):
    member = ROOT / "tests" / "team_member.py"
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    python(tmp_path, member, "alone")
    python(tmp_path, *torchrun, "--nproc-per-node=2", member, "team")
    alone, *team = (torch.load(tmp_path / f"{name}.pt") for name in ("alone0", "team0", "team1"))
    assert [found.pop("seen") for found in (alone, *team)] == [12, 7, 5]
    for found in team:
        assert_close(found, alone)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_a_job_on_two_processes_resumes_after_sigterm_and_sigkill_to_the_same_weights(here):
    given = {"methods": {"it": {"cutmix": {}, "gridmix": {}}}, "training": {"epochs": 16}}
    plan = planned(TINY, gpus=2, seeds=[0], **given)
    step = plan.runs[-1].train
    make_steps(plan, plan.steps[step].inputs.values())
    job = ["-m", "stylebench.jobs", plan.save(plan.snapshot), step]
    python(here, *job)
    assert Record.load(step).processes == 2
    expected = folder_of(step).rename("expected") / result_of(step).name

    with subprocess.Popen([sys.executable, *job], env=environment(here)) as process:
        wait_for((folder_of(step) / "curves.csv").exists)
        process.terminate()
    assert "Stopped at a checkpoint" in (folder_of(step) / "log.txt").read_text()

    (folder_of(step) / "curves.csv").unlink()
    with subprocess.Popen([sys.executable, *job], env=environment(here)) as process:
        wait_for((folder_of(step) / "curves.csv").exists)
        team = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    wait_for(lambda: not any(map(is_alive, team)))
    assert not result_of(step).exists()
    assert "resuming after step" in python(here, *job)
    weights = (storage.load(path, "classifier").tensors for path in (result_of(step), expected))
    assert_same_weights(*weights)


@pytest.fixture
def three_gpus(here, monkeypatch):
    (here / "nvidia-smi").write_text("#!/bin/sh\necho GPU-a; echo GPU-b; echo GPU-c")
    (here / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(here))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.usefixtures("three_gpus")
def test_a_job_waits_for_gpus_that_no_other_holds():
    def claim(count):
        with claimed_gpus(count) as gpus:
            return gpus

    with ThreadPoolExecutor() as pool:
        with claimed_gpus(2) as first:
            assert (first, claim(1), claim(0)) == (["GPU-a", "GPU-b"], ["GPU-c"], [])
            waiting = pool.submit(claim, 4)
            with pytest.raises(TimeoutError):
                waiting.result(0.2)
        assert waiting.result() == ["GPU-a", "GPU-b", "GPU-c"]


@pytest.mark.usefixtures("three_gpus")
@pytest.mark.parametrize(("named", "gpus"), [("2, 0", ["2", "0"]), ("", []), ("-1", [])])
def test_only_the_gpus_that_the_user_left_visible_are_used(named, gpus, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", named)
    assert visible_gpus() == gpus


@pytest.mark.usefixtures("three_gpus")
def test_a_slurm_job_never_trains_on_the_cpu_while_it_holds_a_gpu(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(StylebenchError, match="a GPU that torch can't use"):
        make_steps(planned(TINY))
