"""Sync runs to MLflow: those of every study that was started here, or of the named ones."""

from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path
from threading import Event

from stylebench.errors import StylebenchError
from stylebench.plan.graph import plan_study
from stylebench.plan.plan import Plan
from stylebench.spec.load import load_study
from stylebench.store.layout import STORE
from stylebench.tracking import uri


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("studies", nargs="*", type=Path, metavar="STUDY.yaml")
    parser.add_argument("--watch", action="store_true", help="go on syncing until Ctrl-C")


def run(arguments: Namespace) -> None:
    named = [plan_study(load_study([file])) for file in arguments.studies]

    def plans() -> list[Plan]:
        """A study is taken as it was last started, with the overrides that it had then."""
        if not named:
            return [Plan.load(path) for path in sorted(STORE.glob("studies/*/started.json"))]
        return [Plan.load(p.last_started) if p.last_started.is_file() else p for p in named]

    if not (arguments.watch or plans()):
        raise StylebenchError(f"No study has been started here: {STORE} holds none.")
    # MLflow and torch take seconds to import, which the other commands should not pay.
    track = import_module("stylebench.tracking.sync")
    if arguments.watch:
        track.watch(plans, Event().wait)
    for plan in plans():
        track.sync(plan)
        where = uri.without_credentials(uri.server() or str(uri.DATABASE))
        print(f"{plan.study.name} is up to date in {where}.")
