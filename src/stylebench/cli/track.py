"""Sync runs to MLflow: those of every study that was started here, or of the named ones."""

from argparse import ArgumentParser, Namespace
from functools import partial
from importlib import import_module
from pathlib import Path
from threading import Event

from stylebench.cli.study_arguments import started_plans
from stylebench.tracking import uri


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("studies", nargs="*", type=Path, metavar="STUDY.yaml")
    parser.add_argument("--watch", action="store_true", help="go on syncing until Ctrl-C")


def run(arguments: Namespace) -> None:
    plans = partial(started_plans, arguments.studies, arguments.watch)
    started = plans()
    # MLflow and torch take seconds to import, which the other commands should not pay.
    track = import_module("stylebench.tracking.sync")
    if arguments.watch:
        track.watch(plans, Event().wait)
    for plan in started:
        track.sync(plan)
        where = uri.without_credentials(uri.server() or str(uri.DATABASE))
        print(f"{plan.study.name} is up to date in {where}.")
