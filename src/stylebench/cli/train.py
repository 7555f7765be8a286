"""Train and test one run, with all that it needs. This takes neither Snakemake nor MLflow."""

import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module

from stylebench.cli.study_arguments import add_study, study_from
from stylebench.errors import StylebenchError
from stylebench.plan.allocator import KEEP_MEMORY
from stylebench.plan.failures import UNEXPLAINED, failure_in
from stylebench.plan.graph import plan_study
from stylebench.plan.layout import LOG, folder_of, result_of
from stylebench.plan.record import is_finished
from stylebench.plan.steps import Plan, Run
from stylebench.spec.declarations import MAIN


def add_arguments(parser: ArgumentParser) -> None:
    add_study(parser)
    parser.add_argument("method", help="its name in the study file")
    parser.add_argument("--seed", type=int, help="one of the study's; by default its first")
    parser.add_argument("--experiment", default=MAIN)


def run(arguments: Namespace) -> None:
    plan = plan_study(study_from(arguments))
    one = _chosen(plan, arguments.experiment, arguments.method, arguments.seed)
    job = [sys.executable, "-m", "stylebench.jobs", str(plan.save(plan.snapshot))]
    # `prune` spares what a study was last planned with.
    plan.save(plan.reported)
    for step in plan.lineage([one.steps["clean"]]):
        if not is_finished(step):
            print(step.id, flush=True)
            threads = step.request.cpus if step.request else plan.study.threads
            command = [*job, step.id, f"--threads={min(threads, os.cpu_count() or 1)}"]
            if subprocess.run(command, env=KEEP_MEMORY | os.environ).returncode:
                raise StylebenchError(failure_in(folder_of(step.id) / LOG) or UNEXPLAINED)
    scores = import_module("stylebench.jobs.reports.scores").Scores(plan)
    for row in scores.rows(one, "clean").metrics:
        print(f"{row['split']} {row['metric']}: {row['value']:.2f}")
    print(f"Weights: {result_of(one.train)}")


def _chosen(plan: Plan, experiment: str, method: str, seed: int | None) -> Run:
    if experiment in plan.missing:
        raise StylebenchError(plan.missing[experiment])
    runs = plan.runs
    for key, wanted in {"experiment": experiment, "method": method, "seed": seed}.items():
        known = list(dict.fromkeys(getattr(one, key) for one in runs))
        if wanted not in (*known, None):
            raise StylebenchError(f"The {key} `{wanted}` is not one of {str(known)[1:-1]}.")
        runs = [one for one in runs if wanted in (getattr(one, key), None)]
    return runs[0]
