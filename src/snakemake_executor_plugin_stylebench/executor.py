"""Submits Snakemake's jobs to Slurm: within the submit limit, and in arrays if those are asked for.

The Slurm plugin still words the request and follows the jobs. Its own submission counts a full
queue as a failure. Its arrays (2.8) give every task the first one's resources, check the first
one's output after each task, and drop their jobs when more are ready than `--jobs` admits.
"""

import os
import re
import shlex
import subprocess
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event, Lock
from typing import Any

import snakemake_executor_plugin_slurm as plugin
from snakemake_executor_plugin_slurm.job_status_query import query_job_status_sacct
from snakemake_executor_plugin_slurm.submit_string import get_submit_command
from snakemake_executor_plugin_slurm.utils import get_job_wildcards, set_gres_string
from snakemake_executor_plugin_slurm.validation import validate_or_get_slurm_job_id
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.jobs import JobExecutorInterface as Job

# The reasons that sbatch gives for a full queue: a user's, account's or QOS's, or the cluster's.
# Its words "job submit limit" follow every breach of policy, such as too long a time.
FULL_QUEUE = re.compile(r"\w*(Max|Grp)SubmitJob\w*|Resource temporarily unavailable")


class QueueIsFull(Exception):
    pass


def _list_array_tasks_by_their_ids() -> None:
    """Makes squeue and sacct list each task as ARRAY_TASK, by which the plugin looks for it.

    The plugin has no setting for its sacct command, and would judge all tasks by the last one.
    """
    os.environ["SQUEUE_ARRAY"] = "1"
    plugin.query_job_status_sacct = lambda run: query_job_status_sacct(run).replace("IdRaw", "Id")


def fit_one_array(job: Job, other: Job) -> bool:
    """Returns whether they ask for the same, but for times that differ by less than twofold."""

    def key(one: Job) -> tuple[Any, ...]:
        rest = {name: value for name, value in one.resources.items() if name != "runtime"}
        return one.name, one.priority, _minutes(one).bit_length(), rest

    return key(job) == key(other)


def _minutes(job: Job) -> int:
    return int(job.resources.get("runtime") or 0)


def script_of(commands: list[str]) -> str:
    """Returns a batch script that runs the one command, or the n-th as task n of an array."""
    if len(commands) == 1:
        return f"#!/bin/sh\n{commands[0]}\n"
    cases = "".join(f"{task}) {command};;\n" for task, command in enumerate(commands, 1))
    return f"#!/bin/sh\ncase $SLURM_ARRAY_TASK_ID in\n{cases}esac\n"


class Executor(plugin.Executor):  # type: ignore[misc]
    """Holds the jobs that Snakemake has started until Slurm takes them."""

    def __post_init__(self) -> None:
        from stylebench.spec.site import Site

        super().__post_init__()
        _list_array_tasks_by_their_ids()
        self.site, self.submitter = Site.load(), ThreadPoolExecutor(1)
        self.waiting: list[Job] = []
        self.waiting_lock, self.stopped = Lock(), Event()
        self.told: set[str] = set()
        self.unlisted: set[str] = set()

    def run_jobs(self, jobs: list[Job]) -> None:
        for job in jobs:
            self.run_job_pre(job)
        with self.waiting_lock:
            self.waiting = sorted([*self.waiting, *jobs], key=lambda job: -job.priority)
        self.submitter.submit(self._submit_all)

    def _submit_all(self) -> None:
        """An array counts against the limit with all its tasks, so a refused one is halved."""
        most = self.max_array_size
        while not self.stopped.is_set() and (jobs := self._next(most)):
            try:
                self._submit(jobs)
                most = min(2 * most, self.max_array_size)
            except QueueIsFull as full:
                most = max(1, len(jobs) // 2)
                if len(jobs) == 1:
                    self._pause(str(full))
                continue
            except Exception as error:  # unreported, the jobs would be awaited for ever
                for job in jobs:
                    self.report_job_error(SubmittedJobInfo(job), msg=f"{error}\n")
            with self.waiting_lock:
                self.waiting = [job for job in self.waiting if job not in jobs]

    def _next(self, most: int) -> list[Job]:
        with self.waiting_lock:
            if not self.waiting or not {"all", self.waiting[0].name} & self.array_jobs:
                return self.waiting[:1]
            return [job for job in self.waiting if fit_one_array(job, self.waiting[0])][:most]

    def _pause(self, reason: str) -> None:
        if reason not in self.told:
            self.told.add(reason)
            self.logger.warning(f"Slurm takes no more jobs for now ({reason}), so the rest wait.")
        self.stopped.wait(self.workflow.remote_execution_settings.seconds_between_status_checks)

    def _submit(self, jobs: list[Job]) -> None:
        is_array, logs = len(jobs) > 1, self.slurm_logdir / f"rule_{jobs[0].name}"
        if not is_array:
            logs /= get_job_wildcards(jobs[0])
        logs.mkdir(parents=True, exist_ok=True)
        command = self._sbatch(jobs, logs / ("%A_%a.log" if is_array else "%j.log"))
        answer = subprocess.run(
            command,
            input=script_of([self.format_job_exec(job) for job in jobs]),
            # Slurm stores each job's environment, and no job talks to MLflow.
            env={k: v for k, v in os.environ.items() if not k.startswith("MLFLOW_TRACKING_")},
            capture_output=True,
            text=True,
        )
        if answer.returncode or "submission failed" in answer.stderr:
            if full := FULL_QUEUE.search(answer.stderr):
                raise QueueIsFull(full[0])
            raise WorkflowError(f"{answer.stderr.strip()}\nThe call was: {shlex.join(command)}")
        number = validate_or_get_slurm_job_id(answer.stdout.strip().split(";")[0], answer.stdout)
        for task, job in enumerate(jobs, 1):
            slurm_id = f"{number}_{task}" if is_array else number
            log = logs / f"{slurm_id}.log"
            self.logger.info(f"Job {job.jobid} is Slurm's job {slurm_id} (log: {log}).")
            self.report_job_submission(SubmittedJobInfo(job, slurm_id, {"slurm_logfile": log}))

    def _sbatch(self, jobs: list[Job], log: Path) -> list[str]:
        """Returns the command as words, which no shell sees. Of two options, the later counts."""
        job = max(jobs, key=_minutes)
        wildcards = "" if jobs[1:] else f"_wildcards_{get_job_wildcards(job)}"
        given = {
            "run_uuid": self.run_uuid,
            "slurm_logfile": log,
            "comment_str": f"rule_{job.name}{wildcards}",
            "account": next(self.get_account_arg(job)),
            "partition": self.get_partition_arg(job),
            "workdir": self.workflow.workdir_init,
        }
        call = get_submit_command(job, given, self.workflow.executor_settings, self._failed_nodes)
        words = shlex.split(call + set_gres_string(job))
        # Not as the plugin's `gpu_model`, which can't hold the hyphen of `a100-80gb`.
        if self.site.gpu_type and (gpus := job.resources.get("gpu")):
            words.append(f"--gpus={self.site.gpu_type}:{gpus}")
        if nice := job.resources.get("nice"):
            words.append(f"--nice={nice}")
        if jobs[1:]:
            words.append(f"--array=1-{len(jobs)}")
        return [*words, *self.site.sbatch_options]

    async def check_active_jobs(
        self, active_jobs: list[SubmittedJobInfo]
    ) -> AsyncIterator[SubmittedJobInfo]:
        """Yields those that go on. The plugin would wait for ever for one that Slurm has forgotten.

        Slurm keeps no record of a task that is cancelled before it starts. A job fails when it is
        unlisted for the second time, by when accounting would have told how it ended.
        """
        if not active_jobs:  # as at the first call, which may come before __post_init__
            pause = self.workflow.executor_settings.init_seconds_before_status_checks
            self.next_seconds_between_status_checks = pause
            return
        query = ["squeue", "-ahr", "--states=all", f"--name={self.run_uuid}", "--format=%i"]
        listed = subprocess.run(query, capture_output=True, text=True)
        if listed.returncode:  # the controller is away, and the plugin would drop every job
            for job in active_jobs:
                yield job
            return
        before = self.unlisted
        self.unlisted = {job.external_jobid for job in active_jobs} - set(listed.stdout.split())
        async for job in super().check_active_jobs(active_jobs):
            if job.external_jobid in before & self.unlisted:
                self.report_job_error(job, msg=f"Slurm no longer knows job {job.external_jobid}.\n")
            else:
                yield job

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        """By their name: `active_jobs` lacks those that are being submitted or asked about."""
        self._stop_submitting()
        command = ["scancel", f"--name={self.run_uuid}"]
        if subprocess.run(command).returncode:
            raise WorkflowError(f"Jobs may still be queued. To cancel them: {shlex.join(command)}")

    def shutdown(self) -> None:
        self._stop_submitting()
        super().shutdown()

    def _stop_submitting(self) -> None:
        self.stopped.set()
        self.submitter.shutdown()
