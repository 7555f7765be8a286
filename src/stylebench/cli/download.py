"""Download all that a study needs into its data_dir, so that it then runs without a network."""

import shutil
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import huggingface_hub

from stylebench.cli.study_arguments import add_only, add_study, study_from
from stylebench.errors import StylebenchError
from stylebench.files import replacing
from stylebench.plan import downloads
from stylebench.plan.graph import plan_study
from stylebench.plan.plan import Plan
from stylebench.plan.selection import select
from stylebench.sources.catalogue import ARCHIVES, IMAGE_SETS
from stylebench.sources.hub import WEIGHTS
from stylebench.spec.study import Study
from stylebench.store.step import Step


class Wanted(NamedTuple):
    name: str
    source: str
    size: int | None  # in bytes
    save: Callable[[str, Path], None]


def add_arguments(parser: ArgumentParser) -> None:
    add_study(parser)
    add_only(parser)
    parser.add_argument("--dry-run", action="store_true", help="only list the files")


def run(arguments: Namespace) -> None:
    plan = _planned_here(study_from(arguments))
    data_dir, failures = plan.study.data_dir, []
    if wanted := list(_absent(_steps_of(plan), data_dir)):
        print(f"To fetch into {data_dir}:", *_listing(wanted), sep="\n", flush=True)
        if arguments.dry_run:
            return
    for file in wanted:
        print(f"Fetching {file.name}", flush=True)
        try:
            file.save(file.name, data_dir)
        except StylebenchError as error:
            failures.append(str(error))
    if failures:
        raise StylebenchError("\n".join(failures))
    print(f"Nothing is left to download. Where there is no internet, copy {data_dir} there.")


def _steps_of(plan: Plan) -> list[Step]:
    """Finished and blocked ones too: the machine that gets the files has its own store."""
    whole = plan.model_copy(update={"steps": plan.steps | plan.blocked_steps})
    if not plan.study.only:
        return list(whole.steps.values())
    runs, drawn = plan.selected(select(plan.study, plan.study.only))
    return whole.lineage([*drawn, *(step for run in runs for step in run.steps.values())])


def _absent(steps: list[Step], data_dir: Path) -> Iterator[Wanted]:
    for name in downloads.absent_archives(steps, data_dir):
        yield Wanted(name, ARCHIVES[name][0], IMAGE_SETS[name].archive_bytes, _save_archive)
    for name in downloads.repositories_of(steps):
        if downloads.place_of_weights(name, data_dir).is_file():
            continue
        if cached := downloads.find_weights(name, data_dir):
            yield Wanted(name, "from this machine's cache", cached.stat().st_size, _save_weights)
        else:
            yield Wanted(name, "from the Hugging Face hub", _size_on_the_hub(name), _save_weights)


def _size_on_the_hub(name: str) -> int | None:
    with suppress(Exception):  # the download itself will say what is wrong
        return huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, WEIGHTS)).size
    return None


def _listing(wanted: list[Wanted]) -> Iterator[str]:
    for file in wanted:
        size = "unknown" if file.size is None else f"{file.size / 1e6:,.0f} MB"
        yield f"{size:>12}  {file.name}, {file.source}"
    known = [file.size for file in wanted if file.size is not None]
    total = "in all" if len(known) == len(wanted) else "besides those of unknown size"
    yield f"{sum(known) / 1e6:9,.0f} MB  {total}"


def _planned_here(study: Study) -> Plan:
    """Returns the plan without those of the study's `folders` that only another machine has."""
    here = {name: folder for name, folder in study.folders.items() if folder.is_dir()}
    return plan_study(study.model_copy(update={"folders": here}), may_be_blocked=True)


def _save_archive(name: str, data_dir: Path) -> None:
    import_module(f"stylebench.data.{name}").ARCHIVE.download(data_dir)


def _save_weights(name: str, data_dir: Path) -> None:
    place = downloads.place_of_weights(name, data_dir)
    try:
        cached = downloads.find_weights(name, data_dir)
        cached = cached or Path(huggingface_hub.hf_hub_download(name, WEIGHTS))
    except Exception as error:  # the errors of the hub and of its HTTP client share no base
        raise StylebenchError(
            f"{name} could not be downloaded ({type(error).__name__}). Try again, or save "
            f"{huggingface_hub.hf_hub_url(name, WEIGHTS)} as {place}."
        ) from None
    with replacing(place) as partial:
        shutil.copyfile(cached, partial)
