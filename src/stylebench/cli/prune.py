"""List, and with --delete remove, the stored steps that no study refers to."""

import shutil
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from stylebench.errors import Missing
from stylebench.plan.imports import listing_of
from stylebench.plan.inputs import BUILT_IN, OFFICIAL
from stylebench.runner.open_store import open_store
from stylebench.sources.data_dir import parquet_shards
from stylebench.spec.load import load_study
from stylebench.store.layout import LOCK, STORE, folder_of
from stylebench.store.record import Record, stored_steps
from stylebench.store.step import Step, steps_in


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "studies", nargs="*", type=Path, metavar="STUDY.yaml", help="besides those in config/"
    )
    parser.add_argument("--delete", action="store_true", help="this can't be undone")


def _referred_to(files: list[Path]) -> set[str]:
    """Returns the steps of the study files as they are now, and those of every saved plan."""
    steps = {step.id for path in STORE.glob("studies/*/*.json") for step in steps_in(path)}
    for file in [*files, *sorted(Path("config").glob("*.y*ml"))]:
        with suppress(Missing):
            steps.update(open_store(load_study([file], {}, listing_of)).steps)
    return steps


def _holds_files(step: Step, place: Path) -> bool:
    if step.label == "cifar100":  # its place is all of `data_dir`
        return bool(parquet_shards(place, step.label))
    return place.is_file() or any(place.glob("*"))


def _of_absent_files(stored: dict[str, Step]) -> set[str]:
    """Returns the steps made from files that are away, which a study may name again later."""

    @cache
    def is_cut_off(step_id: str) -> bool:
        if (step := stored.get(step_id)) is None or step.settings.get("source") in (
            BUILT_IN,
            OFFICIAL,
        ):
            return False
        is_there = all(_holds_files(step, place) for place in step.source_paths.values())
        return not is_there or any(map(is_cut_off, step.inputs.values()))

    return set(filter(is_cut_off, stored))


def run(arguments: Namespace) -> None:
    stored = {step: record.step for step in stored_steps() if (record := Record.latest(step))}
    unused = stored.keys() - _referred_to(arguments.studies)
    spared, count, total = unused & _of_absent_files(stored), 0, 0
    for folder in map(folder_of, sorted(unused - spared)):
        # One that a job holds is running.
        with suppress(Timeout):
            with FileLock(folder / LOCK, blocking=False):
                size = sum(path.stat().st_size for path in folder.iterdir())
                print(f"{size / 1e6:10,.1f} MB  {folder}")
                count, total = count + 1, total + size
                if arguments.delete:  # NFS can't remove a folder while its lock is open
                    folder = folder.rename(folder.with_name(f"{folder.name}.deleted"))
            if arguments.delete:
                shutil.rmtree(folder)
    outcome = "were deleted" if arguments.delete else "belong to no study; --delete removes them"
    print(f"{count} step(s), {total / 1e6:,.1f} MB, {outcome}.")
    if spared:
        print(f"{len(spared)} more are spared, since the files that they were made from are away.")
