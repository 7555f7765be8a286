"""`snakemake --cores all --profile slurm` on a real one-node Slurm: `make test-slurm`."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import chdir, contextmanager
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


@contextmanager
def running(project, path, *arguments):
    """The workflow, in a process group of its own as in a terminal. It writes to output.txt."""
    with (project / "output.txt").open("w") as file:
        given = {"cwd": project, "env": environment(project, PATH=path), "start_new_session": True}
        # A shell's background jobs inherit that Ctrl-C is ignored.
        command = ["env", "--default-signal=INT", sys.executable, *COMMAND, *IMPATIENT, *arguments]
        workflow = subprocess.Popen(command, stdout=file, stderr=file, **given)
    try:
        yield workflow
    finally:
        workflow.kill()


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


@pytest.mark.parametrize("options", [[], ["--no-hooks"]])
def test_an_earlier_releases_profile_submits_nothing_and_is_told_the_change(project, path, options):
    edit(project / "slurm/config.yaml", "executor: stylebench", "executor: slurm")
    arguments = [*options, *trainings(project, "seeds: [0]")]
    output = python(project, *COMMAND, *IMPATIENT, *arguments, fails=True, PATH=path)
    assert "change `executor: slurm` to `executor: stylebench`" in output
    assert "Traceback" not in output
    assert not jobs_of(project, path)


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
        # Only the job of four or five evaluations adds a whole minute to the 15 for starting.
        limit = "00:16:00" if rule == "evaluate" else "00:15:00"
        assert (job["TimeLimit"], job["Requeue"], job["NumNodes"]) == (limit, "1", "1")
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
        draw = "    if rng.random()"
        pause = f"    __import__('time').sleep({seconds})\n"
        edit(project / f"src/stylebench/augment/methods/{method}.py", draw, pause + draw)
    listing = "import support; print(*(r.train for r in support.planned('sliced.yaml').runs))"
    code = f"{project / 'src'}:{ROOT / 'tests'}"
    _, slow, stuck = steps = python(project, "-c", listing, PYTHONPATH=code).split()
    targets = [folder_of(step) / "done" for step in steps]

    def jobs(name):
        return [job for job in jobs_of(project, path) if f"-{name}-" in job["Comment"]]

    with running(project, path, "--configfile", "sliced.yaml", "--", *targets) as workflow:
        wait_for((project / folder_of(slow) / "curves.csv").exists)
        slurm(path, "scontrol", "requeue", jobs("mixup")[0]["JobId"])
        assert workflow.wait(1200) == 1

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


# Slurm enforces no limit without accounting. This refuses as it would, in its words.
LIMITED_SBATCH = """\
#!/bin/sh
PATH=${{PATH#*:}}
printf '%s\\n' "$@" > arguments.txt
tasks=$(sed -n 's/^--array=1-//p' arguments.txt)
if [ $(($(squeue -hr | wc -l) + ${{tasks:-1}})) -gt {limit} ]; then
  echo "${{tasks:-1}}" >> refused.txt
  echo "sbatch: error: {reason}" >&2
  echo "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy" \\
    "(job submit limit, user's size and/or time limits)" >&2
  exit 1
fi
exec sbatch "$@"
"""
AWAY = """\
#!/bin/sh
case $* in *--name*) touch asked; exit 1;; esac
PATH=${PATH#*:} exec squeue "$@"
"""
QUICK = """\
data: {name: digits, train_per_class: 2, test_per_class: 2}
model: {width: 4}
training: {epochs: 1, batch_size: 10}
style: {bank: {size: 2}}
methods: {baseline: {}}
"""


def limited(project, path, limit, reason="QOSMaxSubmitJobPerUserLimit"):
    (sbatch := project / "bin/sbatch").parent.mkdir()
    sbatch.write_text(LIMITED_SBATCH.format(limit=limit, reason=reason))
    sbatch.chmod(0o755)
    return f"{sbatch.parent}:{path}"


def trainings(project, study, site=""):
    """The arguments that ask for a study's trainings alone, each with one attempt."""
    (project / "slurm/site.yaml").write_text(f"account: lab\ncpus_per_gpu: 1\n{site}")
    (project / "quick.yaml").write_text(QUICK + study)
    return ["--retries=0", "--configfile", "quick.yaml", "--until", "train"]


def test_jobs_wait_for_the_submit_limit_and_carry_the_sites_options(project, path):
    text = '$(touch made) `touch made`; \\ {it} "is" *'
    site = f"qos: 007\ngpu_type: a100-80gb\nsbatch_options: --nice=5 --mail-user '{text}'"
    arguments = trainings(project, "seeds: [0, 1]", site)
    output = python(project, *COMMAND, *IMPATIENT, *arguments, PATH=limited(project, path, 1))
    assert output.count("Slurm takes no more jobs for now (QOSMaxSubmitJobPerUserLimit)") == 1
    assert len(finished(project, "train")) == 2
    asked = [(j["JobState"], j["TresPerJob"], j["Nice"]) for j in jobs_of(project, path)]
    assert asked == [("COMPLETED", "gres:gpu:a100-80gb:1", "5")] * 2
    assert {"--qos=007", text} <= set((project / "arguments.txt").read_text().splitlines())
    assert not (project / "made").exists()


def test_any_other_refusal_fails_with_slurms_words(project, path):
    refusing = limited(project, path, 0, "QOSMaxWallDurationPerJobLimit")
    arguments = trainings(project, "seeds: [0, 1]")
    output = python(project, *COMMAND, *IMPATIENT, *arguments, fails=True, PATH=refusing)
    assert "sbatch: error: QOSMaxWallDurationPerJobLimit" in output
    assert (project / "refused.txt").read_text().split() == ["1", "1"]


# Three runs of one seed that differ only in a value, so that they may share an array.
ALIKE = "seeds: [0]\nexperiments:\n" + "".join(
    f"  {name}: {{training: {{weight_decay: {decay}}}}}\n" for decay, name in enumerate("abc")
)


def test_a_waiting_workflow_notices_jobs_that_end_and_ctrl_c_cancels_the_rest(project, path):
    def output():
        return (project / "output.txt").read_text("utf-8")

    # No job starts, so the test decides when one ends.
    study = ALIKE + "  d: {training: {weight_decay: 4}}"
    arguments = trainings(project, study, "sbatch_options: --begin=now+1hour")
    limit = limited(project, path, 2)
    with running(project, limit, "--slurm-array-jobs=train", *arguments) as workflow:
        wait_for(lambda: "the rest wait" in output())
        assert (project / "refused.txt").read_text().split()[0] == "4"
        # For a while the controller does not answer.
        (squeue := project / "bin/squeue").write_text(AWAY)
        squeue.chmod(0o755)
        wait_for((project / "asked").exists)
        squeue.unlink()
        task, _ = slurm(path, "squeue", "-hr", "-o", "%i").split()
        slurm(path, "scancel", task)
        wait_for(lambda: f"Slurm no longer knows job {task}." in output())
        wait_for(lambda: output().count("is Slurm's job") == 3)
        os.killpg(workflow.pid, signal.SIGINT)
        try:
            workflow.wait(60)
        except subprocess.TimeoutExpired:  # Snakemake now and then outlives one Ctrl-C
            os.killpg(workflow.pid, signal.SIGINT)
        assert workflow.wait(300) == 1
    assert slurm(path, "squeue", "-h") == ""
    assert output().count("is Slurm's job") == 3


def test_only_jobs_that_need_the_same_share_an_array(project, path):
    study = ALIKE + "  d: {gpus: 2, training: {weight_decay: 4}}"
    minutes = "--set-resources=train:runtime=64+int(wildcards.name[-1],16)"  # each has its own
    arguments = ["--slurm-array-jobs=train", minutes, *trainings(project, study)]
    python(project, *COMMAND, *IMPATIENT, *arguments, PATH=path)
    arrays = defaultdict(list)
    for job in jobs_of(project, path):
        arrays[job.get("ArrayJobId")].append((job["JobState"], job["TresPerJob"], job["NumCPUs"]))
    assert arrays.pop(None) == [("COMPLETED", "gres:gpu:2", "2")]
    assert list(arrays.values()) == [[("COMPLETED", "gres:gpu:1", "1")] * 3]
    with chdir(project):
        records = [Record.load(f"train/{folder.name}") for folder in finished(project, "train")]
    assert sorted((r.processes, r.threads) for r in records) == [(1, 1), (1, 1), (1, 1), (2, 1)]
    longest = max(64 + int(r.step.id[-1], 16) for r in records if r.processes == 1)
    limits = {job["TimeLimit"] for job in jobs_of(project, path) if "ArrayJobId" in job}
    assert limits == {f"01:{longest - 60:02d}:00"}


TASK = """\
import os, time
from pathlib import Path
from stylebench.runner import slurm

# The last task has the id of the whole array.
is_last = os.environ["SLURM_JOB_ID"] == os.environ["SLURM_ARRAY_JOB_ID"]
while not (is_last and Path("shortened").exists()) or Path("left.txt").exists():
    time.sleep(0.1)
Path("left.txt").write_text(str(slurm.seconds_left()))
slurm.requeue()
time.sleep(60)
"""


def test_a_task_has_its_own_time_left_and_requeues_only_itself(tmp_path, path):
    (tmp_path / "task.py").write_text(TASK)
    options = ["--parsable", "--array=1-2", "--time=60", "--requeue", f"--chdir={tmp_path}"]
    array = slurm(path, "sbatch", *options, f"--wrap={sys.executable} task.py").strip()
    try:
        wait_for(lambda: [job["JobState"] for job in jobs_of(tmp_path, path)] == ["RUNNING"] * 2)
        slurm(path, "scontrol", "update", f"JobId={array}_2", "TimeLimit=10")
        (tmp_path / "shortened").touch()
        wait_for(lambda: any(job["Restarts"] == "1" for job in jobs_of(tmp_path, path)))
        restarts = {job["ArrayTaskId"]: job["Restarts"] for job in jobs_of(tmp_path, path)}
    finally:
        slurm(path, "scancel", array)
    assert restarts == {"1": "0", "2": "1"}
    assert 0 < float((tmp_path / "left.txt").read_text()) <= 600
