"""The user's input files: their place, and their content, which names the steps that read them."""

import json
import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter
from tqdm import tqdm

from stylebench.errors import Missing, StylebenchError
from stylebench.files import write_text
from stylebench.sources.catalogue import ARCHIVES, IMAGE_SETS
from stylebench.sources.corruptions import published_files, published_folder
from stylebench.sources.data_dir import image_files, parquet_shards
from stylebench.sources.imagenet import ImageClass, find_classes
from stylebench.sources.listing import Survey, place_of
from stylebench.spec.study import Study
from stylebench.store.fingerprints import digest, file_digest
from stylebench.store.layout import STORE

BUILT_IN, OFFICIAL = "built in", "official archive"
LAYOUTS = {
    "imagenet": "its train/ and val/, or its files as they were downloaded,",
    "paintings": "image files",
    "photos": "image files",
    "cue_conflict": "the images of stimuli/style-transfer-preprocessed-512, from "
    "github.com/rgeirhos/texture-vs-shape,",
}
# A shared file system answers many questions at once far faster than one after the other.
THREADS = 16

T = TypeVar("T")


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
        return Source(folder, _imagenet_fingerprint(folder), count)
    if files := image_files(folder):
        return Source(folder, _content_fingerprint(files, folder), len(files))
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
    fingerprint = _content_fingerprint(published_files(folder), folder)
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
            f"{setting}: there is no file {path}. Put it there (docs/settings.md says "
            "which), or remove the setting."
        )
    return path


def weights_fingerprint(path: Path, setting: str) -> str:
    return file_digest(existing_weights(path, setting))


def survey_fingerprint(found: Survey) -> str:
    """The files' content and their names, which give their classes and splits."""
    files = list(dict.fromkeys(item.file for item in found.items))
    root = found.root if found.root.is_dir() else found.root.parent
    names = [place_of(found.root, file) for file in files]
    listed = [[(x.split, x.label, x.domain) for x in found.items]] if found.is_a_list else []
    return digest([names, _file_digests(root, files), found.skipped, *listed])


def _content_fingerprint(files: list[Path], root: Path) -> str:
    return digest(_file_digests(root, files))


def _imagenet_fingerprint(root: Path) -> str:
    """Returns the same digest in every layout.

    A class's files are read again whenever a name, size or date among them has changed.
    """

    def stamp(one: ImageClass) -> list[str]:
        return [digest([(name, _stamp(file)) for name, file in one.files_on_disk().items()])]

    def content(one: ImageClass) -> str:
        return digest([one.name, [(name, file_digest(f)) for name, f in one.images().items()]])

    splits = find_classes(root).items()
    classes = {f"{split}/{one.name}": one for split, own in splits for one in own}
    return digest(_remembered(root, classes, content, stamp, THREADS))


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


def _stamp(path: Path) -> list[int]:
    try:
        status = path.stat()
    except OSError as error:
        raise StylebenchError(f"{path} can't be read: {error.strerror}.") from None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _file_digests(root: Path, files: list[Path]) -> list[str]:
    named = {file.relative_to(root).as_posix(): file for file in files}
    return _remembered(root, named, file_digest, _stamp)


def _remembered(
    root: Path,
    named: dict[str, T],
    compute: Callable[[T], str],
    stamp_of: Callable[[T], list[Any]],
    threads: int = 0,
) -> list[str]:
    """Returns `compute` of each item, done again only if its stamp has changed since last time."""
    cache = STORE / "listings" / f"{digest(str(root.resolve()))}.json"
    known: dict[str, Any] = {}
    with suppress(FileNotFoundError, ValueError):  # a damaged one is made again
        known = TypeAdapter(dict[str, tuple[list[Any], str]]).validate_python(
            json.loads(cache.read_bytes())
        )

    def entry(name: str) -> tuple[str, tuple[list[Any], str]]:
        stamp = stamp_of(named[name])
        stamp_before, value = known.get(name, (None, ""))
        return name, (stamp, value if stamp == stamp_before else compute(named[name]))

    with ThreadPoolExecutor(threads or 1) as pool:
        entries = (pool.map if threads else map)(entry, named)
        progress = tqdm(entries, f"reading {root.name}", len(named), False, delay=5, disable=None)
        current = dict(iter(progress))
    if current != known:
        write_text(cache, json.dumps(current))
    return [value for _, value in current.values()]
