"""Images in a folder for each class, with or without a folder for each split above those.

That is the one plain layout. Any other is refused, unless `data.splits` says how to read it, or
`data.sources` or `data.targets` says that the top folders are domains.
"""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.sources.formats import UNREAD, is_picture
from stylebench.sources.listing import (
    SPLITS,
    Item,
    Skipped,
    Survey,
    place_of,
    printable,
    split_named,
    without_filler,
    words_of,
)
from stylebench.sources.patterns import (
    CLASS,
    UNMATCHED,
    Patterns,
    class_level,
    offer,
    pattern_of,
    split_matching,
)

Parts = tuple[str, ...]  # the folders above a file

# Folders that tools and people put beside classes, or in their place.
NO_CLASSES = {
    "image",
    "images",
    "img",
    "imgs",
    "masks",
    "labels",
    "annotations",
    "thumbnails",
    "thumbs",
}
NO_CLASSES |= {"unlabeled", "unlabelled", "unsorted", "__pycache__"}
# In a file's name, beside the name of the image that it was made from.
DERIVED = "mask|seg|segmentation|labels?|gt|depth|overlay|annotation|thumb|thumbnail|preview"
DERIVED_NAME = re.compile(
    rf"(?:(?:{DERIVED})[-_. ](.+)|(.+?)[-_. ](?:{DERIVED})(?:[-_]?\d+)?)", re.I
)
FOLDER_ART = re.compile(r"folder\.jpg|albumart.*\.jpg", re.I)


def survey_folders(
    root: Path,
    files: Sequence[Path],
    patterns: Patterns | None = None,
    domains: Sequence[str] | None = None,
) -> Survey:
    """Returns the images. Given `domains`, those and all top folders but splits are domains."""
    pictures, skipped = {}, []
    for file in files:
        if reason := why_unreadable(file):
            skipped.append(Skipped(place_of(root, file), reason))
        elif os.path.isfile(file) and is_picture(file):  # noqa: PTH113
            pictures[file] = tuple(map(printable, file.relative_to(root).parts))
    unmatched = UNMATCHED if patterns else "it is in no class folder"
    folders = {parts[:-1] for parts in pictures.values()}
    patterns = patterns or (_plain_layout if domains is None else _domain_layout)(root, folders)
    plain = {} if domains is None else _splits_among(root, sorted(patterns.keys() - set(domains)))
    levels = {split: class_level(pattern) for split, pattern in patterns.items()}
    items = []
    for file, parts in pictures.items():
        if (split := split_matching(patterns, parts, file)) is None:
            skipped.append(Skipped(place_of(root, file), unmatched))
        elif (level := levels[split]) is None:
            raise StylebenchError(f"data.splits.{split} should have a level `{CLASS}`.")
        elif domains is None:
            items.append(Item(file, None, split, parts[level]))
        else:  # beside the domains there may be a plain `train` or `test`
            domain = "" if split in plain else split
            items.append(Item(file, None, plain.get(split, "train"), parts[level], domain))
    derived = dict(_derived(root, [item.file for item in items]))
    skipped += [Skipped(place_of(root, file), why) for file, why in derived.items()]
    order = [*SPLITS, *patterns]
    items = sorted((x for x in items if x.file not in derived), key=lambda x: order.index(x.split))
    return Survey(root, sorted({item.label for item in items}), items, skipped)


def why_unreadable(file: Path) -> str:
    if not os.path.exists(file):  # noqa: PTH110 (a link's loop would raise in `Path`)
        return "it is a link to something that is not there"
    if not os.access(file, os.R_OK) or file.is_dir():
        return "you have no permission to read it"
    if file.suffix.lower() in UNREAD:
        return f"{file.suffix} files are not read; convert it to PNG"
    return ""


def _derived(root: Path, files: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    by_stem = {(file.parent, file.stem): file for file in files}
    for file in files:
        if FOLDER_ART.fullmatch(file.name):
            yield file, "it is its folder's icon"
        elif match := DERIVED_NAME.fullmatch(file.stem):
            stem = match[1] or match[2]
            if source := by_stem.get((file.parent, stem)) or by_stem.get(
                (file.parent, Path(stem).stem)
            ):
                yield file, f"its name makes it a mask or preview of {place_of(root, source)}"


def _plain_layout(root: Path, folders: set[Parts]) -> Patterns:
    around, folders = _unwrapped(folders)
    below = {top: {parts[1:] for parts in folders if parts[:1] == (top,)} for top in _tops(folders)}
    splits = {top: s for top in below if any(below[top]) and (s := split_named(top, True))}
    if not splits:
        _refuse_unless_classes(root, around, folders, "train", {})
        return {"train": pattern_of(*around, CLASS)}
    if len(set(splits.values())) < len(splits):
        choices = {top: {splits[top]: pattern_of(*around, top, CLASS)} for top in splits}
        raise StylebenchError(
            f"{root} has two folders for one split, among {_some(splits)}. {offer(choices)}"
        )
    is_alone = len(splits) == 1 and any(not split_named(top) for top in below.keys() - splits)
    if "train" not in splits.values() or is_alone:
        as_splits = {s: pattern_of(*around, top, CLASS) for top, s in splits.items()}
        choices = {"a split": as_splits} if "train" in as_splits else {}
        choices["a class"] = {"train": pattern_of(*around, CLASS)}
        raise StylebenchError(
            f"It is unclear whether {_some(splits)} in {root} names a split or a class. "
            + offer(choices)
        )
    patterns: dict[str, str] = {}
    classes: list[str] = []
    for top, split in sorted(splits.items(), key=lambda pair: pair[1] != "train"):
        inner, own = _unwrapped(below[top], classes)
        classes = classes or _tops(own)
        if split == "train" or set(classes) & {name for parts in own for name in parts}:
            _refuse_unless_classes(root, (*around, top, *inner), own, split, patterns)
        patterns[split] = pattern_of(*around, top, *inner, CLASS)
    return patterns


def _domain_layout(root: Path, folders: set[Parts]) -> Patterns:
    """Returns the pattern of each top folder that has class folders, by its name."""
    around, folders = _unwrapped(folders)
    patterns = {}
    for top in _tops(parts for parts in folders if parts[1:]):
        inner, own = _unwrapped({parts[1:] for parts in folders if parts[:1] == (top,)})
        _refuse_unless_classes(root, (*around, top, *inner), own, "train", {})
        patterns[top] = pattern_of(*around, top, *inner, CLASS)
    return patterns


def _splits_among(root: Path, tops: Sequence[str]) -> dict[str, str]:
    splits = {top: split for top in tops if (split := split_named(top, among_words=True))}
    if len(set(splits.values())) < len(splits):
        raise StylebenchError(
            f"{root} has two folders for one split, among {_some(splits)}. Name the further ones "
            "in data.targets or data.sources."
        )
    return splits


def _tops(folders: Iterable[Parts]) -> list[str]:
    return sorted({parts[0] for parts in folders if parts})


def _unwrapped(folders: set[Parts], classes: Sequence[str] = ()) -> tuple[Parts, set[Parts]]:
    """Returns the wrapper folders that an unpacked archive often adds, and the paths inside."""
    tops = _tops(folders)
    if len(tops) != 1 or tops[0] in classes or not any(parts[1:] for parts in folders):
        return (), folders
    around, inner = _unwrapped({parts[1:] for parts in folders}, classes)
    return (tops[0], *around), inner


def _refuse_unless_classes(
    root: Path, around: Parts, folders: set[Parts], split: str, settled: Patterns
) -> None:
    """Raises unless the top folders have the same subfolders, and names that could be classes'."""
    tops, inner = _tops(folders), {parts[1:] for parts in folders if parts}
    lower, parent = _tops(inner), root.joinpath(*around)
    choices = {f"the classes are {_some(tops)}": {split: pattern_of(*around, CLASS)}}

    def offered() -> str:
        return offer({meaning: {**settled, **own} for meaning, own in choices.items()})

    if len(inner) > 1:
        holders = _tops(parts for parts in folders if parts[1:])
        if all(map(split_named, lower)):
            by_split = {split_named(n) or n: pattern_of(*around, CLASS, n) for n in lower}
            choices = {"the splits are inside the classes": by_split} | choices
        else:
            first, *rest = (pattern_of(*around, top, CLASS) for top in holders)
            choices[f"they are inside {holders[0]}"] = {split: first}
            if rest:
                choices[f"they are {_some(lower)}, in all"] = {
                    split: pattern_of(*around, "*", CLASS)
                }
            if rest and split == "train":
                choices[f"{holders[0]} trains and {holders[1]} tests"] = {
                    split: first,
                    "test": rest[0],
                }
        as_domains = ""
        if holders[1:] and not settled and not any(map(split_named, lower)):
            as_domains = (
                f"\n  they are domains, of which {holders[0]} trains and each other one tests:"
                f"\n    sources: {json.dumps(holders[:1], ensure_ascii=False)}"
                f"\n    --sources {shlex.quote(holders[0])}"
            )
        raise StylebenchError(
            f"It is unclear which folders of {parent} are the classes, since {_some(holders)} "
            f"hold(s) further folders of images. {offered()}{as_domains}"
        )
    odd = [top for top in tops if top.casefold() in NO_CLASSES or _is_a_splits_name(top)]
    # Such as `TrainingData` and `TestData`, where `train station` and `test tube` are classes.
    named = [top for top in tops if split_named(top, among_words=True)]
    rests = {tuple(word for word in words_of(top) if not split_named(word)) for top in named}
    if odd := odd or (named if len(rests) < len(named) else []):
        raise StylebenchError(
            f"In {parent}, {_some(odd)} may be no class. Move it out, or give each split a "
            f"folder of images for each class. {offered()}"
        )


def _is_a_splits_name(name: str) -> bool:
    """Returns whether `name` can only be a split, as `test`. A plain `train` may be the vehicle."""
    bare = split_named(without_filler("".join(words_of(name))))
    return bool(bare) and split_named(name) != "train"


def _some(names: Iterable[str]) -> str:
    return ", ".join(list(names)[:5])
