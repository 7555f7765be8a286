"""What the steps of a plan take from the internet, and which of it is on this machine already."""

from collections.abc import Iterable
from pathlib import Path

import huggingface_hub

from stylebench.plan.inputs import OFFICIAL
from stylebench.sources.catalogue import ARCHIVES
from stylebench.sources.data_dir import find_archive
from stylebench.sources.hub import WEIGHTS
from stylebench.store.judge import JUDGE_REPOSITORY
from stylebench.store.kinds import traits_of
from stylebench.store.layout import JUDGE
from stylebench.store.step import Step


def hub_models(step: Step) -> dict[str, str]:
    """Returns the Hugging Face repositories whose weights `step` reads.

    The keys are those of `Job.source_paths`, where the job finds each one that is on the disk.
    """
    models = {}
    if step.kind == "encoder" and step.settings["source"] == "hub":
        models["weights"] = f"timm/{step.settings['encoder']['architecture']}.tv_in1k"
    if step.settings.get("shipped") and "weights" not in step.source_paths:
        models["weights"] = f"timm/{step.settings['shipped']}.tv_in1k"
    if step.kind == "pretrained" and step.settings["source"] == "hub":
        models["weights"] = step.settings["name"]
    if traits_of(step.kind).is_judged and "judge" not in step.source_paths:
        models["downloaded_judge"] = JUDGE_REPOSITORY
    return models


def repositories_of(steps: Iterable[Step]) -> list[str]:
    return sorted({repository for step in steps for repository in hub_models(step).values()})


def absent_archives(steps: Iterable[Step], data_dir: Path) -> list[str]:
    """Returns the names of the image sets that `steps` read and `data_dir` lacks."""
    names = {step.dataset for step in steps if step.settings.get("source") == OFFICIAL}
    return sorted(name for name in names if not find_archive(data_dir, name))


def place_of_weights(repository: str, data_dir: Path) -> Path:
    """Returns where `stylebench download` puts them, so that `data_dir` is all there is to copy."""
    return data_dir / repository / WEIGHTS


def find_weights(repository: str, data_dir: Path) -> Path | None:
    """Returns the file in `data_dir`, or else in the hub's cache. It asks no server."""
    if (place := place_of_weights(repository, data_dir)).is_file():
        return place
    cached = huggingface_hub.try_to_load_from_cache(repository, WEIGHTS)
    return Path(cached) if isinstance(cached, str) else None


def weights_at_hand(step: Step, data_dir: Path) -> dict[str, Path]:
    found = {key: find_weights(name, data_dir) for key, name in hub_models(step).items()}
    return {key: path for key, path in found.items() if path}


def yet_to_download(steps: list[Step], data_dir: Path) -> list[str]:
    """Returns a line of text for each file that `steps` would have to download."""
    unstored = (n for n in repositories_of(steps) if not (n == JUDGE_REPOSITORY and JUDGE.exists()))
    models = [name for name in unstored if not find_weights(name, data_dir)]
    return [
        *(f"{ARCHIVES[name][0]} into {data_dir}" for name in absent_archives(steps, data_dir)),
        *(f"{name} from the Hugging Face hub" for name in models),
    ]
