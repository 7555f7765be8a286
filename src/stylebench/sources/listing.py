"""The records that list a folder's images, and the walk through its files."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from stylebench.sources.data_dir import is_visible

SPLITS = {
    "train": {"train", "training"},
    "val": {"val", "valid", "validation", "dev"},
    "test": {"test", "testing"},
}
# What people join to a split's name, as in `trainset` and `test_images`.
FILLER = "data|set|images?|imgs?|pics?|photos?|masks?|labels?|files?|split"
MAX_NAMED_ALONE = 5


class Item(NamedTuple):
    file: Path
    row: int | None  # in a Parquet file
    split: str
    label: str
    domain: str = ""


class Skipped(NamedTuple):
    path: str
    reason: str


class Survey(NamedTuple):
    root: Path
    classes: list[str]
    items: list[Item]
    skipped: list[Skipped]
    is_a_list: bool = False  # then the files' names don't tell their labels

    def name_of(self, index: int) -> str:
        return place_of(self.root, self.items[index].file, self.items[index].row)


def in_order(splits: Iterable[str]) -> list[str]:
    """Returns the distinct names: `train`, `test` and `val` first, then the named test sets."""
    names = set(splits)
    return [*(n for n in ("train", "test", "val") if n in names), *sorted(names - SPLITS.keys())]


def words_of(name: str) -> list[str]:
    return [word.casefold() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def without_filler(word: str) -> str:
    return re.sub(f"^(?:{FILLER})+|(?:{FILLER})+$", "", word)


def split_named(name: str, among_words: bool = False) -> str | None:
    """Returns the split that `name` means, or None. `among_words` also accepts `seg_train`."""
    words = list(map(without_filler, words_of(name))) if among_words else [name.casefold()]
    found = [split for split, names in SPLITS.items() if names.intersection(words)]
    return found[0] if len(found) == 1 else None


def printable(name: str) -> str:
    """Returns `name` with accents normalised (NFC), and stray bytes and control codes escaped."""
    text = unicodedata.normalize("NFC", os.fsencode(name).decode("utf-8", "backslashreplace"))
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def place_of(root: Path, file: Path, row: int | None = None) -> str:
    """Returns the name shown to the user: the path relative to `root`, and any Parquet row."""
    name = printable(file.name if file == root else file.relative_to(root).as_posix())
    return name if row is None else f"{name}, row {row}"


def without_training(root: Path, item: Item) -> Skipped:
    reason = f"its class, {item.label}, has no training image"
    return Skipped(place_of(root, item.file, item.row), reason)


def summarised(skipped: Iterable[tuple[str, str]]) -> list[Skipped]:
    """Returns `skipped`, with many files of one folder and kind of reason merged into one entry."""
    alike: dict[tuple[str, str], list[Skipped]] = defaultdict(list)
    for path, reason in skipped:
        kind = re.split(r" as | of | \(|, .*, ", reason)[0]
        alike[re.split("/|, row ", path)[0] if re.search("/|, row ", path) else "", kind].append(
            Skipped(path, reason)
        )
    lines = []
    for files in alike.values():
        if len(files) <= MAX_NAMED_ALONE:
            lines += files
            continue
        folder = posixpath.commonpath([path.partition(", row ")[0] for path, _ in files]) or "."
        lines.append(
            Skipped(f"{len(files):,} in {folder}, such as {files[0].path}", files[0].reason)
        )
    return lines


def files_below(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yields the files and unreadable folders below `folder`, sorted. Skips links that loop."""
    if (real := folder.resolve()) in above:
        return
    above = above or frozenset(real.parents)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = Path(entry.path)
        if not is_visible(entry.name):
            continue
        if os.path.isdir(path) and os.access(path, os.R_OK | os.X_OK):  # noqa: PTH112
            yield from files_below(path, above | {real})
        else:
            yield path
