"""Fingerprints of a user's image files. A file is read again only if its size or dates change."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter
from tqdm import tqdm

from stylebench.errors import StylebenchError
from stylebench.files import write_text
from stylebench.sources.imagenet import ImageClass, find_classes
from stylebench.sources.listing import Survey, place_of
from stylebench.store.fingerprints import digest, file_digest
from stylebench.store.layout import STORE

# A shared file system answers many questions at once far faster than one after the other.
THREADS = 16

T = TypeVar("T")
# By name, the stamp of an item and the digest that it then had.
Digests = dict[str, tuple[list[Any], str]]
# By their cache file, those that this process has worked out.
_unsaved: dict[Path, Digests] = {}


def survey_fingerprint(found: Survey) -> str:
    """The files' content and their names, which give their classes and splits."""
    files = list(dict.fromkeys(item.file for item in found.items))
    root = found.root if found.root.is_dir() else found.root.parent
    names = [place_of(found.root, file) for file in files]
    listed = [[(x.split, x.label, x.domain) for x in found.items]] if found.is_a_list else []
    return digest([names, _file_digests(root, files), found.skipped, *listed])


def content_fingerprint(files: list[Path], root: Path) -> str:
    return digest(_file_digests(root, files))


def imagenet_fingerprint(root: Path) -> str:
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
    known = _unsaved.get(cache.absolute()) or _saved_digests(cache)

    def entry(name: str) -> tuple[str, tuple[list[Any], str]]:
        stamp = stamp_of(named[name])
        stamp_before, value = known.get(name, (None, ""))
        return name, (stamp, value if stamp == stamp_before else compute(named[name]))

    with ThreadPoolExecutor(threads or 1) as pool:
        entries = (pool.map if threads else map)(entry, named)
        progress = tqdm(entries, f"reading {root.name}", len(named), False, delay=5, disable=None)
        current = dict(iter(progress))
    if current != known:
        _unsaved[cache.absolute()] = current
    return [value for _, value in current.values()]


def _saved_digests(cache: Path) -> Digests:
    with suppress(FileNotFoundError, ValueError):  # a damaged one is made again
        return TypeAdapter(Digests).validate_python(json.loads(cache.read_bytes()))
    return {}


def save_digests() -> None:
    """Spares later commands the reading of those files that this process has read."""
    for cache in [cache for cache in _unsaved if cache.is_relative_to(STORE.absolute())]:
        write_text(cache, json.dumps(_unsaved.pop(cache)))
