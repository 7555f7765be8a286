"""Images in a folder for each class, with or without a folder for each split above those."""

import os
from collections.abc import Sequence
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.folders.formats import UNREAD, is_picture
from stylebench.folders.listing import Item, Skipped, Survey, place_of, printable, split_named


def survey_folders(root: Path, files: Sequence[Path]) -> Survey:
    pictures, skipped = [], []
    for file in files:
        if reason := _why_unreadable(file):
            skipped.append(Skipped(place_of(root, file), reason))
        elif os.path.isfile(file) and is_picture(file):  # noqa: PTH113
            pictures.append(file)
    folders = [file.parent.relative_to(root).parts for file in pictures]
    # An unpacked archive often puts one more folder around everything.
    while len({parts[0] for parts in folders if parts}) == 1 and _is_wrapper(folders):
        folders = [parts[1:] for parts in folders]
    splits = _split_folders(root, {parts[:2] for parts in folders if parts})
    items = []
    for file, parts in zip(pictures, folders, strict=True):
        split, below = (splits.get(parts[0]), parts[1:]) if splits and parts else ("train", parts)
        if split and below:
            items.append(Item(file, None, split, printable(below[0])))
        else:
            where = "class" if split else "train, val or test"
            skipped.append(Skipped(place_of(root, file), f"it is in no {where} folder"))
    return Survey(root, sorted({item.label for item in items}), items, skipped)


def _why_unreadable(file: Path) -> str:
    if not os.path.exists(file):  # noqa: PTH110 (a link's loop would raise in `Path`)
        return "it is a link to something that is not there"
    if not os.access(file, os.R_OK) or file.is_dir():
        return "you have no permission to read it"
    if file.suffix.lower() in UNREAD:
        return f"{file.suffix} files are not read; convert it to PNG"
    return ""


def _is_wrapper(folders: Sequence[tuple[str, ...]]) -> bool:
    return any(len(parts) > 1 for parts in folders)


def _split_folders(root: Path, folders: set[tuple[str, ...]]) -> dict[str, str]:
    """Each top folder's split; empty where the top folders are classes, of which `train` is one."""
    tops = sorted({parts[0] for parts in folders})
    splits = {top: split for top in tops if (split := split_named(top))}
    with_classes = {splits[parts[0]] for parts in folders if parts[1:] and parts[0] in splits}
    if not with_classes:
        if tops and len(splits) == len(tops):
            raise StylebenchError(
                f"In {root}, {' and '.join(tops)} should hold a folder of images for each class."
            )
        if folders and all(parts[1:] and split_named(parts[1]) for parts in folders):
            raise StylebenchError(
                f"{root} has its splits inside its classes. Turn that round: train/<class>/."
            )
        return {}
    if len(set(splits.values())) < len(splits):
        raise StylebenchError(f"{root} has two folders for one split, among {', '.join(splits)}.")
    others = [printable(top) for top in tops if top not in splits]
    if "train" not in with_classes or (others and len(splits) == 1):
        raise StylebenchError(
            f"It is unclear whether {', '.join(splits)} in {root} names a split or a class. Beside "
            f"a split folder there should be train/ and others of its kind; it has "
            f"{', '.join(others[:5]) or 'no train/'}. Rename it, or name the folder of the classes."
        )
    return splits
