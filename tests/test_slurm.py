"""`snakemake --cores all --profile slurm` on a real one-node Slurm: `make test-slurm`."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
from support import (
    ROOT,
    TINY,
    assert_same_weights,
    copy_project,
    edit,
    environment,
    finished,
    free_port,
    make_steps,
    planned,
    python,
    wait_for,
)

from stylebench.core import storage
from stylebench.store.layout import folder_of, result_of
from stylebench.store.record import Record

pytestmark = pytest.mark.slurm

COMMAND = ["-m", "snakemake", "--cores", "all", "--profile", "slurm"]
IMPATIENT = ["--slurm-init-seconds-before-status-checks=2", "--seconds-between-status-checks=1"]


@pytest.fixture(scope="module")
def path():
    """A `PATH` that holds the commands of a running Slurm."""
    if not shutil.which("apt-get") or os.geteuid():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Slurm needs root on Debian 12")
    # Not pytest's folder: MUNGE wants one that others may enter, with a short name for its socket.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        script = ROOT / "tests" / "slurm-up.sh"
        given = os.environ | {"SLURM_TEST_DIR": folder, "SLURM_TEST_PORT": str(free_port())}
        try:
            started = subprocess.run([script, "start"], env=given, capture_output=True, text=True)
            assert not started.returncode, f"Slurm could not be started: {started.stderr[-500:]}"
            yield f"{folder}/bin:{os.environ['PATH']}"
        finally:
            subprocess.run([script, "stop"], env=given, check=True)


@pytest.fixture
def project(tmp_path):
    return copy_project(tmp_path)


def slurm(path, *command):
    return subprocess.check_output(command, env={"PATH": path}, text=True)


def jobs_of(project, path):
    """What Slurm knows of each job that was submitted from `project`."""
    lines = slurm(path, "scontrol", "--oneliner", "show", "jobs").splitlines()
    jobs = (dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines)
    return [job for job in jobs if job.get("WorkDir") == str(project)]


def test_the_bare_command_plans_the_paper_study(project, path):
    output = " ".join(python(project, *COMMAND, "--dry-run", PATH=path).split())
    assert " train 225 " in output
    assert " table 14 " in output
    assert " cells 1 " in output


def test_a_partition_that_slurm_lacks_is_named(project, path):
    (project / "slurm/site.yaml").write_text("gpu_partition: gpus")
    output = python(project, *COMMAND, "--configfile", TINY, fails=True, PATH=path)
    assert "there is no partition gpus; Slurm has cpu, gpu, short" in output
    assert not finished(project)


def test_heavy_steps_ask_slurm_for_what_they_need_and_the_rest_run_here(project, path):
    (project / "slurm/site.yaml").write_text("account: 00123\ngpu_partition: gpu\ncpus_per_gpu: 3")
    study = ["--configfile", TINY, "--config", "seeds=[0]", "gpus=2", "fusion={methods: [NA]}"]
    address = f"http://someone:s3cr3t@127.0.0.1:{free_port()}"
    output = python(project, *COMMAND, *IMPATIENT, *study, PATH=path, MLFLOW_TRACKING_URI=address)
    stored = list(Path(path.partition(":")[0]).parent.glob("state/**/environment"))
    assert stored
    assert not any(b"s3cr3t" in file.read_bytes() for file in stored)
    assert (project / "results/tiny/tables/main.md").read_text("utf-8") in output

    jobs = jobs_of(project, path)
    rules = [re.match(r"rule_(\w+?)(_wildcards|$)", job["Comment"])[1] for job in jobs]
    once = ["pretrain_decoder", "assemble_stylizer", "class_distances"]
    # Copies for fusion and in unseen styles; and one job for all of a run's evaluations.
    assert sorted(rules) == sorted([*once, *["stylise_test_images", "train", "evaluate"] * 2])
    for rule, job in zip(rules, jobs, strict=True):
        gpus = 2 if rule == "train" else 1
        assert (job["JobState"], job["Account"], job["Partition"]) == ("COMPLETED", "00123", "gpu")
        assert (job["TresPerJob"], job["NumCPUs"]) == (f"gres:gpu:{gpus}", str(3 * gpus))
        assert (job["TimeLimit"], job["Requeue"], job["NumNodes"]) == ("00:15:00", "1", "1")
        assert 6000 * gpus <= int(job["MinMemoryNode"].removesuffix("M")) < 6100 * gpus
    with chdir(project):
        records = [Record.load(f"train/{folder.name}") for folder in finished(project, "train")]
    assert {(record.processes, record.threads) for record in records} == {(2, 3)}


def test_a_job_whose_gpu_does_not_work_fails_and_trains_nothing(project, path):
    (project / "slurm/site.yaml").write_text("account: lab\ngpu_partition: gpu")
    with chdir(project):
        target = folder_of(planned(TINY).runs[0].train) / "done"
    command = [*COMMAND, *IMPATIENT, "--retries=0", "--configfile", TINY, "--", target]
    output = python(project, *command, fails=True, PATH=path, CUDA_VISIBLE_DEVICES="99")
    assert "This job was given a GPU that torch can't use" in output
    assert not finished(project, "train")


SLICED = """\
seeds: [0]
data: {name: digits, train_per_class: 10, test_per_class: 2}
model: {width: 4}
training: {epochs: 20, batch_size: 10}
methods: {baseline: {}, slow: {mixup: {}}, stuck: {cutmix: {}}}
"""


def test_a_run_outlasts_the_time_limit_and_a_requeue_and_a_stuck_one_gives_up(project, path):
    (project / "sliced.yaml").write_text(SLICED)
    (project / "slurm/site.yaml").write_text("account: lab\ngpu_partition: short\ncpus_per_gpu: 1")
    # Its 200 steps take 100 s on any machine, and the partition allows 60.
    for method, seconds in {"mixup": 0.5, "cutmix": 1000}.items():
        draw = "        if rng.random()"
        pause = f"        __import__('time').sleep({seconds})\n"
        edit(project / f"src/stylebench/augment/{method}.py", draw, pause + draw)
    listing = "import support; print(*(r.train for r in support.planned('sliced.yaml').runs))"
    code = f"{project / 'src'}:{ROOT / 'tests'}"
    _, slow, stuck = steps = python(project, "-c", listing, PYTHONPATH=code).split()
    targets = [folder_of(step) / "done" for step in steps]

    command = [sys.executable, *COMMAND, *IMPATIENT, "--configfile", "sliced.yaml", "--", *targets]
    with (project / "output.txt").open("w") as file:
        given = {"cwd": project, "env": environment(project, PATH=path)}
        workflow = subprocess.Popen(command, stdout=file, stderr=file, **given)

    def jobs(name):
        return [job for job in jobs_of(project, path) if f"-{name}-" in job["Comment"]]

    try:
        wait_for((project / folder_of(slow) / "curves.csv").exists)
        slurm(path, "scontrol", "requeue", jobs("mixup")[0]["JobId"])
        assert workflow.wait(1200) == 1
    finally:
        workflow.kill()

    (job,) = jobs("mixup")
    assert (job["JobState"], job["TimeLimit"]) == ("COMPLETED", "00:01:00")
    assert int(job["Restarts"]) >= 2
    assert [job["JobState"] for job in jobs("cutmix")] == ["TIMEOUT"] * 3
    assert len(finished(project, "train")) == 2
    ending = (project / "output.txt").read_text("utf-8").rpartition("FAILED")[2]
    assert f"log: {folder_of(stuck)}/log.txt" in ending

    with chdir(project):
        plan = planned("sliced.yaml")  # the checkout's code, which does not sleep
        make_steps(plan, [plan.runs[1].train])
        paths = map(result_of, (slow, plan.runs[1].train))
        assert_same_weights(*(storage.load(path, "classifier").tensors for path in paths))
