"""Jobs that are killed, told to stop, run twice, or meet a damaged file or a full disk."""

import multiprocessing
import os
import pickle
import random
import resource
import shutil
import signal
import sys
import time
from contextlib import chdir
from pathlib import Path

import psutil
import pytest
from support import TINY, assert_same_weights, make_steps, planned, wait_for, write_imagenet

from stylebench.core import storage
from stylebench.runner.__main__ import main
from stylebench.store.layout import folder_of, result_of
from stylebench.store.record import Record, has_record

# Jobs are forked from a process that has done their imports, so that a restart is quick.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["stylebench.steps.train", "torch._dynamo", "support"])

SHORT = {"seeds": [0]}
CASES = {
    "classifier": {
        "training": {"epochs": 4},
        "methods": {"it": {"stda": {}, "cutmix": {}, "gridmix": {}}},
    },
    "decoder": {},
    "streamed": {
        "data": {"name": "imagenet", "test_per_class": 1},
        "methods": {"it": {"mixup": {}}},
        "training": {
            "epochs": 4,
            "optimiser": "adam",
            "phases": {
                "early": {"until": 0.5, "stored": 160, "crop": 20, "batch_size": 3},
                "late": {"until": 1, "crop": 24, "batch_size": 2},
            },
        },
    },
}


def job(folder, plan, step, largest_file):
    os.chdir(folder)
    os.setpgid(0, 0)  # so that a signal can reach its workers too, as Slurm's does
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    multiprocessing.set_start_method("fork", force=True)  # for its data workers, as in a real job
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sys.argv = ["job", str(plan), step]
    sys.exit(main())


class Case:
    """A step whose inputs are finished, and the files that it makes when left alone."""

    def __init__(self, name):
        self.folder = Path.cwd()
        write_imagenet(Path("data/imagenet"), train=12)
        plan = planned(TINY, checkpoint_minutes=1e-9, **SHORT, **CASES[name])
        self.timed, self.step = plan.save(plan.snapshot), plan.runs[-1].train
        if name == "decoder":
            (self.step,) = (step for step in plan.steps if step.startswith("decoder/"))
        self.kind = "decoder" if name == "decoder" else "classifier"
        self.own = folder_of(self.step)
        plan = planned(TINY, **SHORT, **CASES[name])
        self.untimed = plan.save(plan.snapshot)
        make_steps(plan, [self.step])
        self.expected = self.own.rename("expected")

    def start(self, plan=None, largest_file=None):
        arguments = (self.folder, plan or self.timed, self.step, largest_file)
        process = PROCESSES.Process(target=job, args=arguments)
        process.start()
        return process

    def checkpoints(self):
        return sorted(self.own.glob("checkpoint-*.safetensors"))

    def start_and_advance(self):
        before, process = set(self.checkpoints()), self.start()
        wait_for(lambda: len(now := set(self.checkpoints())) > 1 and now - before)
        return process

    def interrupt(self, number=signal.SIGKILL):
        process = self.start_and_advance()
        os.killpg(process.pid, number)
        process.join()

    def finish(self):
        (process := self.start(self.untimed)).join()
        assert process.exitcode == 0, self.log()
        self.assert_as_uninterrupted()

    def log(self):
        return (self.own / "log.txt").read_text()

    def assert_as_uninterrupted(self):
        assert (self.expected / result_of(self.step).name).exists()
        for path in self.expected.glob("*.safetensors"):
            got, expected = (
                storage.load(f / path.name, self.kind) for f in (self.own, self.expected)
            )
            assert_same_weights(got.tensors, expected.tensors)
        for path in self.expected.glob("curves.csv"):
            assert (self.own / path.name).read_text() == path.read_text()
        assert not self.checkpoints()
        assert not list(self.own.glob("*.partial"))


@pytest.fixture(scope="module", params=CASES)
def prepared(request, tmp_path_factory):
    with chdir(tmp_path_factory.mktemp(request.param)):
        return Case(request.param)


@pytest.fixture
def case(prepared, monkeypatch):
    monkeypatch.chdir(prepared.folder)
    shutil.rmtree(prepared.own, ignore_errors=True)
    return prepared


def test_killed_at_random_moments_it_ends_with_the_same_weights(case):
    rng = random.Random(0)
    for _ in range(4):
        process = case.start_and_advance()
        time.sleep(rng.uniform(0, 0.02))
        os.killpg(process.pid, signal.SIGKILL)
        process.join()
    assert not has_record(case.step)
    case.finish()
    assert "resuming after step" in case.log()


def test_killed_while_writing_it_ends_with_the_same_weights(case):
    process = case.start_and_advance()
    while True:
        os.kill(process.pid, signal.SIGSTOP)
        wait_for(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
        if list(case.own.glob("checkpoint-*.partial")):
            break
        assert not has_record(case.step), "it was never caught writing"
        os.kill(process.pid, signal.SIGCONT)
        time.sleep(0.0005)
    os.killpg(process.pid, signal.SIGKILL)
    process.join()
    case.finish()


def test_sigterm_makes_a_checkpoint_before_the_timer_does(case):
    process = case.start(case.untimed)
    wait_for((case.own / "begun.json").exists)
    for _ in range(2):  # as Slurm sends it
        os.killpg(process.pid, signal.SIGTERM)
    process.join()
    assert process.exitcode == 1
    assert len(case.checkpoints()) == 1
    assert "Stopped at a checkpoint" in case.log()
    case.interrupt(signal.SIGTERM)
    assert case.log().count("Stopped at a checkpoint") == 2
    case.finish()


def step_of(checkpoint):
    return int(checkpoint.stem.partition("-")[2])


def test_a_truncated_checkpoint_costs_one_interval(case):
    case.interrupt()
    *_, older, newest = case.checkpoints()
    newest.write_bytes(newest.read_bytes()[:-7])
    case.finish()
    assert f"{newest.name} is damaged" in case.log()
    assert f"resuming after step {step_of(newest) - 1}\n" in case.log()
    assert step_of(older) == step_of(newest) - 1


def test_a_full_disk_is_named_and_loses_no_checkpoint(case):
    case.interrupt()
    kept = case.checkpoints()
    (process := case.start(largest_file=kept[0].stat().st_size * 2 // 3)).join()
    assert process.exitcode == 1
    assert "If the disk or your quota is full" in case.log()
    assert "Traceback" not in case.log()
    assert case.checkpoints() == kept
    case.finish()
    assert f"resuming after step {step_of(kept[-1])}\n" in case.log()


def test_two_jobs_for_one_step_have_one_owner_and_one_result(case):
    first = case.start_and_advance()
    os.kill(first.pid, signal.SIGSTOP)
    second = case.start()
    wait_for(lambda: "another job is making this step" in case.log())
    os.kill(first.pid, signal.SIGCONT)
    first.join()
    record = Record.load(case.step)
    second.join()
    assert (first.exitcode, second.exitcode) == (0, 0)
    assert Record.load(case.step) == record
    assert "resuming" not in case.log()
    case.assert_as_uninterrupted()


def test_a_checkpoint_never_runs_code(case):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    case.own.mkdir()
    (case.own / "checkpoint-000000005.safetensors").write_bytes(pickle.dumps(MakesAFolder()))
    case.finish()
    assert not Path("ran").exists()
