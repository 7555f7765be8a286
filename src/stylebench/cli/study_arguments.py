"""A study on the command line, named as it is to Snakemake."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.plan.graph import plan_study
from stylebench.plan.imports import listing_of
from stylebench.plan.plan import Plan
from stylebench.spec.load import load_study
from stylebench.spec.overrides import read_overrides
from stylebench.spec.study import Study
from stylebench.store.layout import STORE


def add_study(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.yaml")
    add_config(parser)


def add_config(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--config", nargs="+", default=[], metavar="KEY=VALUE", help="overrides, as for snakemake"
    )


def add_only(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="tables, figures, claims, experiments, methods or papers",
    )


def study_from(arguments: Namespace) -> Study:
    overrides = read_overrides(arguments.config)
    if only := getattr(arguments, "only", None):
        overrides["only"] = only
    return load_study([arguments.study], overrides, listing_of)


def started_plans(files: Sequence[Path], may_be_none: bool = False) -> list[Plan]:
    """The plans of those study files, or of all studies here, as each was last started."""
    named = (plan_study(load_study([file], {}, listing_of)) for file in files)
    plans = [Plan.load(p.last_started) if p.last_started.is_file() else p for p in named]
    if not files:
        for study in sorted(STORE.glob("studies/*")):
            # `stylebench train` starts no workflow, and leaves only the second.
            saved = [study / name for name in ("started.json", "plan.json")]
            is_started = (study / "starts.txt").is_file() or saved[0].is_file()
            plans += [Plan.load(next(filter(Path.is_file, saved)))] if is_started else []
    if not (plans or may_be_none):
        raise StylebenchError(f"No study has been started here: {STORE} holds none.")
    return plans
