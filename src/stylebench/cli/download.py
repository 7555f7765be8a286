"""Download all that a study needs into its data_dir, so that it then runs without a network."""

import shutil
from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path

import huggingface_hub

from stylebench.cli.study_arguments import add_study, study_from
from stylebench.errors import StylebenchError
from stylebench.files import READ_ONLY, replacing
from stylebench.plan import downloads
from stylebench.plan.graph import plan_study
from stylebench.plan.plan import Plan
from stylebench.sources.hub import WEIGHTS
from stylebench.spec.study import Study


def add_arguments(parser: ArgumentParser) -> None:
    add_study(parser)


def run(arguments: Namespace) -> None:
    plan = _planned_here(study_from(arguments))
    # Finished and blocked ones too: the machine that gets the files has its own store and images.
    steps = list((plan.steps | plan.blocked_steps).values())
    data_dir, failures = plan.study.data_dir, []
    wanted = dict.fromkeys(downloads.absent_archives(steps, data_dir), _save_archive)
    for repository in downloads.repositories_of(steps):
        if not downloads.place_of_weights(repository, data_dir).is_file():
            wanted[repository] = _save_weights
    for name, save in wanted.items():
        print(f"Fetching {name}", flush=True)
        try:
            save(name, data_dir)
        except StylebenchError as error:
            failures.append(str(error))
    if failures:
        raise StylebenchError("\n".join(failures))
    print(f"Nothing is left to download. Where there is no internet, copy {data_dir} there.")


def _planned_here(study: Study) -> Plan:
    """Returns the plan without those of the study's `folders` that only another machine has."""
    here = {name: folder for name, folder in study.folders.items() if folder.is_dir()}
    token = READ_ONLY.set(True)
    try:
        return plan_study(study.model_copy(update={"folders": here}), may_be_blocked=True)
    finally:
        READ_ONLY.reset(token)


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
