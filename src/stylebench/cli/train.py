"""Train and evaluate one run, and write its run file. This takes neither Snakemake nor MLflow."""

import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module

from stylebench.cli.study_arguments import add_study, study_from
from stylebench.errors import StylebenchError
from stylebench.plan.graph import plan_study
from stylebench.plan.plan import Plan, Run
from stylebench.runner import KEEP_MEMORY
from stylebench.runner.locks import refuse_a_store_without_locks
from stylebench.spec.declarations import MAIN
from stylebench.store.failures import UNEXPLAINED, failure_in
from stylebench.store.layout import LOG, folder_of, result_of
from stylebench.store.record import is_finished
from stylebench.store.step import Request, Step


def add_arguments(parser: ArgumentParser) -> None:
    add_study(parser)
    parser.add_argument("method", help="its name in the study file")
    parser.add_argument("--seed", type=int, help="one of the study's; by default its first")
    parser.add_argument("--experiment", default=MAIN)
    parser.add_argument(
        "--evaluate",
        nargs="+",
        default=["all"],
        metavar="NAME",
        help="only these of the run's evaluations, such as clean or fusion; it then has no file",
    )


def run(arguments: Namespace) -> None:
    refuse_a_store_without_locks()
    plan = plan_study(study_from(arguments), imports=False)
    one = _chosen(plan, arguments.experiment, arguments.method, arguments.seed)
    names = _evaluations(one, arguments.evaluate)
    job = [sys.executable, "-m", "stylebench.runner", str(plan.save(plan.snapshot))]
    # `prune` spares what a study was last planned with.
    plan.save(plan.reported)
    plan.note_start()
    wanted = [one.steps[name] for name in names]
    due = [step for step in plan.lineage(wanted) if not is_finished(step)]
    failures = [_make(job, plan, [step]) for step in due if step.id not in wanted]
    # In one process; and those that can be made though an input of the others failed.
    failures.append(_make(job, plan, [step for step in due if step.id in wanted]))
    scores = import_module("stylebench.report.scores").Scores(plan)
    for row in (row for name in names for row in scores.rows(one, name).metrics):
        print(f"{row['split']} {row['metric']}: {row['value']:.2f}")
    if failure := next(filter(None, failures), ""):
        raise StylebenchError(failure)
    print(f"Weights: {result_of(one.train)}")
    if file := import_module("stylebench.report.run_files").export_run(scores, one):
        print(f"Run file: {file}")


def _make(job: list[str], plan: Plan, steps: list[Step]) -> str:
    """Runs those of `steps` whose inputs are finished. Returns a failure's message, or ""."""
    ready = [s for s in steps if all(is_finished(plan.steps[i]) for i in s.inputs.values())]
    if not ready:
        return ""
    ids = [step.id for step in ready]
    print("\n".join(ids), flush=True)
    threads = min(max(Request.of_all(ready).cpus, plan.study.threads), os.cpu_count() or 1)
    command = [*job, ",".join(ids), f"--threads={threads}"]
    if not subprocess.run(command, env=KEEP_MEMORY | os.environ).returncode:
        return ""
    return next(filter(None, (failure_in(folder_of(step) / LOG) for step in ids)), UNEXPLAINED)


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
