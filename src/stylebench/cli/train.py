"""Train and evaluate one run, and write its run file. This takes neither Snakemake nor MLflow."""

from argparse import ArgumentParser, Namespace
from importlib import import_module

from stylebench.cli.jobs import make_and_print
from stylebench.cli.study_arguments import add_study, study_from
from stylebench.errors import StylebenchError
from stylebench.plan.plan import Plan, Run
from stylebench.runner.locks import refuse_a_store_without_locks
from stylebench.runner.open_store import open_store
from stylebench.spec.declarations import MAIN
from stylebench.store.layout import result_of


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
    plan = open_store(study_from(arguments), imports=False)
    one = _chosen(plan, arguments.experiment, arguments.method, arguments.seed)
    names = _evaluations(one, arguments.evaluate)
    # `prune` spares what a study was last planned with.
    plan.save(plan.reported)
    plan.note_start()
    make_and_print(plan, one, names)
    print(f"Weights: {result_of(one.train)}")
    if file := import_module("stylebench.report.run_files").export_run(plan, one):
        print(f"Run file: {file}")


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
