"""Images in a folder for each class, with or without a folder for each split above those."""

import os
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.folders.formats import UNREAD, is_picture
from stylebench.folders.listing import (
    SPLITS,
    Item,
    Skipped,
    Survey,
    place_of,
    printable,
    split_named,
)

Parts = tuple[str, ...]  # the folders above a file


def survey_folders(root: Path, files: Sequence[Path]) -> Survey:
    pictures, skipped = [], []
    for file in files:
        if reason := _why_unreadable(file):
            skipped.append(Skipped(place_of(root, file), reason))
        elif os.path.isfile(file) and is_picture(file):  # noqa: PTH113
            pictures.append(file)
    folders = [file.parent.relative_to(root).parts for file in pictures]
    folders = _unwrapped(folders)
    splits = _split_folders(root, {parts[:2] for parts in folders if parts})
    by_split: dict[str, dict[Path, Parts]] = {split: {} for split in SPLITS}
    for file, parts in zip(pictures, folders, strict=True):
        if not splits:
            by_split["train"][file] = parts
        elif parts and parts[0] in splits:
            by_split[splits[parts[0]]][file] = parts[1:]
        else:
            skipped.append(Skipped(place_of(root, file), "it is in no train, val or test folder"))
    items: list[Item] = []
    for split, own in by_split.items():
        classes = {item.label for item in items}
        for file, parts in zip(own, _unwrapped(list(own.values()), classes), strict=True):
            if parts:
                items.append(Item(file, None, split, printable(parts[0])))
            else:
                skipped.append(Skipped(place_of(root, file), "it is in no class folder"))
    return Survey(root, sorted({item.label for item in items}), items, skipped)


def _why_unreadable(file: Path) -> str:
    if not os.path.exists(file):  # noqa: PTH110 (a link's loop would raise in `Path`)
        return "it is a link to something that is not there"
    if not os.access(file, os.R_OK) or file.is_dir():
        return "you have no permission to read it"
    if file.suffix.lower() in UNREAD:
        return f"{file.suffix} files are not read; convert it to PNG"
    return ""


def _unwrapped(folders: list[Parts], classes: Container[str] = ()) -> list[Parts]:
    """An unpacked archive often puts one more folder around everything, or around a split."""
    tops = {printable(parts[0]) for parts in folders if parts}
    if len(tops) == 1 and tops.pop() not in classes and any(parts[1:] for parts in folders):
        return _unwrapped([parts[1:] for parts in folders], classes)
    return folders


def _split_folders(root: Path, folders: set[Parts]) -> dict[str, str]:
    """Each top folder's split; empty where the top folders are classes, of which `train` is one."""
    inside: dict[str, set[str]] = {top: set() for top, *_ in sorted(folders)}
    for top, *below in folders:
        inside[top].update(below)
    splits = {top: s for top, below in inside.items() if (s := split_named(top, bool(below)))}
    if not (with_classes := {split for top, split in splits.items() if inside[top]}):
        if inside and len(splits) == len(inside):
            names = " and ".join(inside)
            raise StylebenchError(
                f"In {root}, {names} should hold a folder of images for each class."
            )
        if len(inside) > 1 and all(parts[1:] for parts in folders):
            _refuse_classes_below(root, inside)
        return {}
    if len(set(splits.values())) < len(splits):
        raise StylebenchError(f"{root} has two folders for one split, among {_some(splits)}.")
    others = [top for top in inside if top not in splits]
    if "train" not in with_classes or (others and len(splits) == 1):
        raise StylebenchError(
            f"It is unclear whether {_some(splits)} in {root} names a split or a class. Beside "
            f"a split folder there should be train/ and others of its kind; it has "
            f"{_some(others) or 'no train/'}. Rename it, or name the folder of the classes."
        )
    return splits


def _refuse_classes_below(root: Path, inside: dict[str, set[str]]) -> None:
    first, *others = inside.values()
    if all(map(split_named, first.union(*others))):
        raise StylebenchError(
            f"{root} has its splits inside its classes. Turn that round: train/<class>/."
        )
    if len(first) > 1 and all(below == first for below in others):
        raise StylebenchError(
            f"It is unclear whether the classes of {root} are {_some(inside)}, or "
            f"{_some(sorted(first))}, which each of those holds. For the latter, name one of the "
            "folders; for the former, move the images up into them."
        )


def _some(names: Iterable[str]) -> str:
    return ", ".join(map(printable, list(names)[:5]))
