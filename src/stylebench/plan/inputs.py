"""The user's input files: their place, and their content, which names the steps that read them."""

import math
import os
from pathlib import Path
from typing import NamedTuple

from stylebench.errors import Missing, StylebenchError
from stylebench.sources.catalogue import ARCHIVES, IMAGE_SETS
from stylebench.sources.corruptions import published_files, published_folder
from stylebench.sources.data_dir import image_files, parquet_shards
from stylebench.sources.imagenet import find_classes
from stylebench.spec.study import Study
from stylebench.store.content import content_fingerprint, imagenet_fingerprint
from stylebench.store.fingerprints import digest, file_digest

BUILT_IN, OFFICIAL = "built in", "official archive"
LAYOUTS = {
    "imagenet": "its train/ and val/, or its files as they were downloaded,",
    "paintings": "image files",
    "photos": "image files",
    "cue_conflict": "the images of stimuli/style-transfer-preprocessed-512, from "
    "github.com/rgeirhos/texture-vs-shape,",
}


class Source(NamedTuple):
    place: Path
    fingerprint: str
    images: int  # to train on


def find_source(name: str, study: Study) -> Source:
    count = IMAGE_SETS[name].extent.train if name in IMAGE_SETS else 0
    if name not in LAYOUTS:
        return Source(study.data_dir, data_fingerprint(study.data_dir, name), count)
    named = next((path for key, path in study.folders.items() if key == name), None)
    folder = named or study.data_dir / name
    if named and not named.is_dir():
        raise StylebenchError(f"folders.{name}: there is no folder {named}.")
    if folder.is_symlink() and not folder.exists():
        raise StylebenchError(f"{folder} is a link to {folder.readlink()}, which is not there.")
    if name == "imagenet" and folder.is_dir():
        return Source(folder, imagenet_fingerprint(folder), count)
    if files := image_files(folder):
        return Source(folder, content_fingerprint(files, folder), len(files))
    raise (StylebenchError if named else Missing)(
        f"{name} was not found. Put {LAYOUTS[name]} in {folder}, or name their folder with the "
        f"setting folders.{name}."
    )


def caltech256_split(study: Study) -> Source | None:
    """Returns the folder, if any, whose files' names choose Caltech-256's training images."""
    named = study.folders.get("caltech256_train")
    if not named and not (study.data_dir / "caltech256_train").exists():
        return None
    folder = named or study.data_dir / "caltech256_train"
    if not (names := sorted(file.name for file in image_files(folder))):
        raise StylebenchError(f"folders.caltech256_train: there are no images in {folder}.")
    return Source(folder, digest(names), len(names))


def published_corruptions(study: Study, dataset: str) -> Source | None:
    if not (folder := published_folder(study.data_dir, dataset)):
        return None
    fingerprint = content_fingerprint(published_files(folder), folder)
    return Source(folder, fingerprint, IMAGE_SETS[dataset].extent.test)


def data_fingerprint(data_dir: Path, dataset: str) -> str:
    if dataset not in ARCHIVES:
        return BUILT_IN
    if dataset == "cifar100" and (shards := parquet_shards(data_dir, dataset)):
        return digest({split: list(map(file_digest, paths)) for split, paths in shards.items()})
    # Its checksum is fixed, so it has the same name before and after its download.
    return OFFICIAL


def existing_weights(path: Path, setting: str) -> Path:
    if not path.is_file():
        raise StylebenchError(
            f"{setting}: there is no file {path}. Put it there (docs/reference/settings.md says "
            "which), or remove the setting."
        )
    return path


def weights_fingerprint(path: Path, setting: str) -> str:
    return file_digest(existing_weights(path, setting))


def last_change(root: Path) -> float:
    """Returns when anything in ImageNet's class folders was last written, moved or removed.

    For a copy in another layout that is unknown, and so later than any date.
    """
    splits = {root / "train", root / "val"}
    folders = (one.folder for classes in find_classes(root).values() for one in classes)
    if {folder and folder.parent for folder in folders} != splits:
        return math.inf
    walked = (found for split in splits for found in os.walk(split, followlinks=True))
    return max(Path(top, name).stat().st_ctime for top, _, names in walked for name in ("", *names))
