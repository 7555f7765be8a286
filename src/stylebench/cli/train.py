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
from stylebench.plan.steps import Plan, Request, Run
from stylebench.spec.declarations import MAIN


def add_arguments(parser: ArgumentParser) -> None:
    add_study(parser)
    parser.add_argument("method", help="its name in the study file")
    parser.add_argument("--seed", type=int, help="one of the study's; by default its first")
    parser.add_argument("--experiment", default=MAIN)
    parser.add_argument(
        "--evaluate",
        nargs="+",
        default=[],
        metavar="NAME",
        help="further evaluations that the study has for this run, such as fusion; or all",
    )


def run(arguments: Namespace) -> None:
    plan = plan_study(study_from(arguments))
    one = _chosen(plan, arguments.experiment, arguments.method, arguments.seed)
    names = _evaluations(one, arguments.evaluate)
    job = [sys.executable, "-m", "stylebench.jobs", str(plan.save(plan.snapshot))]
    # `prune` spares what a study was last planned with.
    plan.save(plan.reported)
    wanted = [one.steps[name] for name in names]
    due = [step for step in plan.lineage(wanted) if not is_finished(step)]
    alone = [[step] for step in due if step.id not in wanted]
    for steps in filter(None, [*alone, [step for step in due if step.id in wanted]]):
        print("\n".join(step.id for step in steps), flush=True)
        threads = min(max(Request.of_all(steps).cpus, plan.study.threads), os.cpu_count() or 1)
        command = [*job, ",".join(step.id for step in steps), f"--threads={threads}"]
        if subprocess.run(command, env=KEEP_MEMORY | os.environ).returncode:
            messages = (failure_in(folder_of(step.id) / LOG) for step in steps)
            raise StylebenchError(next(filter(None, messages), UNEXPLAINED))
    scores = import_module("stylebench.jobs.reports.scores").Scores(plan)
    for row in (row for name in names for row in scores.rows(one, name).metrics):
        print(f"{row['split']} {row['metric']}: {row['value']:.2f}")
    print(f"Weights: {result_of(one.train)}")


def _evaluations(one: Run, asked: list[str]) -> list[str]:
    known = [name for name in one.steps if name != "train"]
    if unknown := [name for name in asked if name not in (*known, "all")]:
        raise StylebenchError(
            f"The study has no evaluation `{unknown[0]}` for this run; it has {', '.join(known)}."
        )
    return [name for name in known if name in ("clean", *asked) or "all" in asked]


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
