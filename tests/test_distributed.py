"""One run on several processes, through torchrun; and several runs on one machine's GPUs."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from unittest.mock import Mock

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
    stylebench,
    wait_for,
)
from torch.testing import assert_close

from stylebench.core import storage
from stylebench.core.distributed import Distributed
from stylebench.errors import OutOfMemory, StylebenchError
from stylebench.runner.gpus import claimed_gpus, visible_gpus
from stylebench.runner.launch import JobResources, launch
from stylebench.store.failures import failure_in
from stylebench.store.layout import folder_of, result_of
from stylebench.store.record import Record


@pytest.mark.parametrize(("count", "size"), [(11, 2), (1, 2), (3, 4), (448, 3)])
def test_shards_hold_each_row_once(count, size):
    shards = [range(count)[Distributed(rank, size).shard(count)] for rank in range(size)]
    assert [row for shard in shards for row in shard] == list(range(count))
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


def test_two_processes_take_the_steps_of_one_and_test_each_image_once(tmp_path):
    member = ROOT / "tests" / "distributed_worker.py"
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    python(tmp_path, member, "alone")
    python(tmp_path, *torchrun, "--nproc-per-node=2", member, "worker")
    alone, *group = (
        torch.load(tmp_path / f"{name}.pt") for name in ("alone0", "worker0", "worker1")
    )
    assert [found.pop("seen") for found in (alone, *group)] == [12, 7, 5]
    for found in group:
        assert_close(found, alone)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_a_job_on_two_processes_resumes_after_sigterm_and_sigkill_to_the_same_weights(here):
    given = {"methods": {"it": {"cutmix": {}, "gridmix": {}}}, "training": {"epochs": 16}}
    plan = planned(TINY, gpus=2, seeds=[0], **given)
    step = plan.runs[-1].train
    make_steps(plan, plan.steps[step].inputs.values())
    job = ["-m", "stylebench.runner", plan.save(plan.snapshot), step]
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
        group = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    wait_for(lambda: not any(map(is_alive, group)))
    assert not result_of(step).exists()
    assert "resuming after step" in python(here, *job)
    weights = (storage.load(path, "classifier").tensors for path in (result_of(step), expected))
    assert_same_weights(*weights)


@pytest.fixture
def three_gpus(here, monkeypatch):
    (here / "nvidia-smi").write_text(
        "#!/bin/sh\ncase $1 in *uuid) printf 'GPU-%s\\n' a b c;; *) echo 81559 16384 81559;; esac"
    )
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


DRIVER = """
int cuInit(int flags) { return STATUS; }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
"""


@pytest.mark.parametrize(("status", "gpus"), [(0, "['0', '1']"), (100, "[]")])
def test_without_nvidia_smi_the_driver_says_which_gpus_there_are(here, status, gpus):
    build = ["gcc", "-shared", f"-DSTATUS={status}", "-xc", "-", "-o", "libcuda.so.1"]
    subprocess.run(build, input=DRIVER, text=True, check=True)
    code = "import os; del os.environ['CUDA_VISIBLE_DEVICES']\n"
    code += "from stylebench.runner.gpus import visible_gpus; print(visible_gpus())"
    libraries = f"{here}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    assert python(here, "-c", code, PATH="", LD_LIBRARY_PATH=libraries).strip() == gpus


def test_without_nvidia_smi_a_named_gpu_is_used_or_the_job_fails(here):
    said = stylebench(
        here, "train", TINY, "baseline", fails=True, PATH="", CUDA_VISIBLE_DEVICES="99"
    )
    assert "This job was given a GPU that torch can't use" in said


def test_a_job_says_so_if_it_runs_on_the_cpu_beside_a_gpu_that_it_cannot_reach(here, monkeypatch):
    monkeypatch.setattr("stylebench.runner.gpus.CONTROL_DEVICE", here)
    monkeypatch.setattr("stylebench.runner.gpus.visible_gpus", list)
    monkeypatch.setattr("stylebench.runner.execute.execute_step", lambda *_: None)
    monkeypatch.setattr(os, "environ", {})
    plan = planned(TINY)
    launch(plan, [plan.steps[train := plan.runs[0].train]], JobResources(1, False))
    assert "it runs on the CPU: NVIDIA's driver" in (folder_of(train) / "log.txt").read_text()


@pytest.mark.usefixtures("three_gpus")
def test_small_jobs_share_a_card_as_far_as_its_memory_goes():
    with ThreadPoolExecutor() as pool, ExitStack() as first, ExitStack() as rest:
        assert first.enter_context(claimed_gpus(1, shared=True)) == ["GPU-a"]
        assert rest.enter_context(claimed_gpus(1)) == ["GPU-b"]
        small = [rest.enter_context(claimed_gpus(1, shared=True)) for _ in range(3)]
        assert small == [["GPU-c"], ["GPU-a"], ["GPU-c"]]  # the smallest card has 16 GB
        waiting = pool.submit(first.enter_context, claimed_gpus(1, shared=True))
        with pytest.raises(TimeoutError):
            waiting.result(0.2)
        rest.close()
        assert waiting.result() == ["GPU-b"]  # the one that is now idle


@pytest.mark.usefixtures("three_gpus")
def test_a_job_that_outgrows_its_share_gets_the_whole_of_the_same_card(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-b,GPU-c")
    plan, calls = planned(TINY), []

    def execute(plan, step, threads, deadline, memory_share=1):
        with (
            claimed_gpus(1, shared=True, among=["GPU-c"]),
            claimed_gpus(1, shared=True, among=["GPU-b", "GPU-c"]) as neighbours,
        ):
            calls.append((os.environ["CUDA_VISIBLE_DEVICES"], memory_share, neighbours))
        raise OutOfMemory("Lower it.")

    monkeypatch.setattr("stylebench.runner.execute.execute_step", execute)
    assert not launch(plan, [plan.steps[train := plan.runs[0].train]], JobResources(1, False))
    assert calls == [("GPU-b", 0.425, ["GPU-b"]), ("GPU-b", 1, ["GPU-c"])]
    assert failure_in(folder_of(train) / "log.txt") == "Lower it."


@pytest.mark.skipif(torch.cuda.is_available(), reason="its GPU would be usable")
@pytest.mark.usefixtures("three_gpus")
@pytest.mark.parametrize(
    ("given", "is_refused"),
    [
        ({"CUDA_VISIBLE_DEVICES": "GPU-a"}, True),
        ({"CUDA_VISIBLE_DEVICES": ""}, False),
        ({"SLURM_JOB_ID": "7", "SLURM_STEP_GPUS": "0", "PATH": ""}, True),
        ({"SLURM_JOB_ID": "7", "SLURM_GPUS_ON_NODE": "1"}, True),
        ({"SLURM_JOB_ID": "7", "CUDA_VISIBLE_DEVICES": "NoDevFiles"}, False),
    ],
    ids=str,
)
def test_a_job_never_trains_on_the_cpu_while_it_holds_a_gpu(given, is_refused, monkeypatch):
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    plan = planned(TINY)
    with (
        pytest.raises(StylebenchError, match="a GPU that torch can't use")
        if is_refused
        else nullcontext()
    ):
        make_steps(plan, plan.steps[plan.runs[0].train].inputs.values())


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("CUDNN_STATUS_ALLOC_FAILED")],
)
def test_running_out_of_memory_names_the_setting_to_change(error, here, monkeypatch):
    monkeypatch.setattr("stylebench.train.loop.Training.take_step", Mock(side_effect=error))
    plan = planned(TINY)
    with pytest.raises(OutOfMemory, match=r"Lower training\.batch_size"):
        make_steps(plan, [plan.runs[0].train])
