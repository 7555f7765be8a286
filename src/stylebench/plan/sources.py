"""The user's input files: their place, and their content, which names the steps that read them."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from stylebench.data_dir import class_folders, image_files, is_image, parquet_shards
from stylebench.errors import StylebenchError
from stylebench.files import write_text
from stylebench.folders.listing import Survey, place_of
from stylebench.plan.fingerprints import digest, file_digest
from stylebench.plan.layout import STORE
from stylebench.spec.data import EXTENTS, PICTURE_COUNTS
from stylebench.spec.study import Study

BUILT_IN, OFFICIAL = "built in", "official archive"
LAYOUTS = {
    "imagenet": "its train/ and val/ class folders",
    "paintings": "image files",
    "photos": "image files",
}
# Listing all 2,000 at every start would take minutes on a shared file system. Beyond this many, a
# folder is listed again only once a file has been added to it, removed or renamed.
MOST_FOLDERS_LISTED = 200


class Missing(StylebenchError):
    """An input that only the user can supply is not there."""


class Source(NamedTuple):
    place: Path
    fingerprint: str
    images: int  # to train on


def find_source(name: str, study: Study) -> Source:
    count = EXTENTS[name].train if name in EXTENTS else PICTURE_COUNTS.get(name, 0)
    if name not in LAYOUTS:
        return Source(study.data_dir, data_fingerprint(study.data_dir, name), count)
    named = next((path for key, path in study.folders.items() if key == name), None)
    folder = named or study.data_dir / name
    if named and not named.is_dir():
        raise StylebenchError(f"folders.{name}: there is no folder {named}.")
    if folder.is_symlink() and not folder.exists():
        raise StylebenchError(f"{folder} is a link to {folder.readlink()}, which is not there.")
    if name == "imagenet" and folder.is_dir():
        return Source(folder, _listing_fingerprint(folder), count)
    if files := image_files(folder):
        return Source(folder, _content_fingerprint(files, folder), len(files))
    raise (StylebenchError if named else Missing)(
        f"{name} was not found. Put {LAYOUTS[name]} in {folder}, or name their folder with the "
        f"setting folders.{name}."
    )


def data_fingerprint(data_dir: Path, dataset: str) -> str:
    if dataset in ("digits", "tiles"):
        return BUILT_IN
    if dataset == "cifar100" and (shards := parquet_shards(data_dir, dataset)):
        return digest({split: list(map(file_digest, paths)) for split, paths in shards.items()})
    # Its checksum is fixed, so it has the same name before and after its download.
    return OFFICIAL


def weights_fingerprint(path: Path, setting: str) -> str:
    if not path.is_file():
        raise StylebenchError(
            f"{setting}: there is no file {path}. Put the weights there (docs/settings.md says "
            "which), or remove the setting."
        )
    return file_digest(path)


def survey_fingerprint(found: Survey) -> str:
    """The files' content and their names, which give their classes and splits."""
    files = list(dict.fromkeys(item.file for item in found.items))
    root = found.root if found.root.is_dir() else found.root.parent
    names = [place_of(found.root, file) for file in files]
    return digest([names, _remembered(root, files, file_digest), found.skipped])


def _content_fingerprint(files: list[Path], root: Path) -> str:
    return digest(_remembered(root, files, file_digest))


def _listing_fingerprint(root: Path) -> str:
    """Names and sizes: reading all of ImageNet would take an hour."""

    def listing(folder: Path) -> str:
        entries = (entry for entry in os.scandir(folder) if is_image(entry.name))
        return digest([folder.name, sorted((e.name, e.stat().st_size) for e in entries)])

    folders = [folder for of_split in class_folders(root).values() for folder in of_split]
    if len(folders) <= MOST_FOLDERS_LISTED:
        return digest(list(map(listing, folders)))
    return digest(_remembered(root, folders, listing))


def _remembered(root: Path, paths: list[Path], compute: Callable[[Path], str]) -> list[str]:
    """`compute` of each path, done again only for one that has changed since the last time."""
    cache = STORE / "listings" / f"{digest(str(root.resolve()))}.json"
    known = json.loads(cache.read_bytes()) if cache.is_file() else {}
    current: dict[str, list[Any]] = {}
    for path in paths:
        name, status = path.relative_to(root).as_posix(), path.stat()
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        stamp_before, value = known.get(name, (None, None))
        current[name] = [stamp, value if stamp == stamp_before else compute(path)]
    if current != known:
        write_text(cache, json.dumps(current))
    return [value for _, value in current.values()]
