"""Finds ImageNet's images and classes: in class folders, or as they were downloaded."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from stylebench.errors import StylebenchError
from stylebench.sources.data_dir import image_files, is_image, is_visible
from stylebench.sources.imagenet_labels import validation_labels
from stylebench.sources.tars import File, members_of, on_disk

KAGGLE = ("ILSVRC", "Data", "CLS-LOC")
KAGGLE_ZIP = "imagenet-object-localization-challenge.zip"
CLASS_TAR = re.compile(r"n\d+\.tar")


class ImageClass(NamedTuple):
    """One class of one split. A million files are slow to list, so that waits until it is asked."""

    name: str
    place: File  # its folder or its tar; or those of all classes, if it has `listed` images
    listed: tuple[File, ...] = ()

    @property
    def folder(self) -> Path | None:
        is_own_folder = not self.listed and on_disk(self.place).is_dir()
        return on_disk(self.place) if is_own_folder else None

    def images(self) -> dict[str, File]:
        """Returns them in order, by the names that they would have in the class's folder."""
        if folder := self.folder:
            return {os.path.relpath(file, folder): file for file in image_files(folder)}
        files = {file.name: file for file in self.listed or members_of(self.place)}
        return {name: files[name] for name in sorted(files) if is_image(name)}

    def files_on_disk(self) -> dict[str, Path]:
        """Returns what would change if the images did. It opens no tar."""
        if self.listed or self.folder:
            return {name: on_disk(file) for name, file in self.images().items()}
        return {self.place.name: on_disk(self.place)}


def find_classes(root: Path) -> dict[str, list[ImageClass]]:
    """Returns the classes of `train`, and of `test`, which is ImageNet's `val`, sorted by name."""
    below = (root.joinpath(*KAGGLE[start:]) for start in range(len(KAGGLE)))
    base = root if (root / "train").is_dir() else next(filter(Path.is_dir, below), root)
    found = {"train": _split(base, "train"), "test": _split(base, "val")}
    names = {split: {one.name for one in classes} for split, classes in found.items()}
    if odd := sorted(names["train"] ^ names["test"]):
        raise StylebenchError(
            f"ImageNet's train and val in {base} should hold the same classes; only one of them "
            f"has {', '.join(odd[:5])}{', ...' if odd[5:] else ''}."
        )
    return found


def _split(base: Path, split: str) -> list[ImageClass]:
    official = f"ILSVRC2012_img_{split}"
    tars = (folder / f"{official}.tar" for folder in (base, base / split))
    for place in filter(Path.exists, (base / split, base / official, *tars)):
        classes, files = _content(place)
        loose = [file for file in files if is_image(file.name)] if split == "val" else []
        if classes:
            _refuse_a_half_sorted(place, classes, loose)
        if found := classes or (loose and _labelled(place, loose, base)):
            return sorted(found, key=lambda one: one.name)
    if (base / KAGGLE_ZIP).exists():
        raise StylebenchError(f"{base / KAGGLE_ZIP} is not read as a zip file. Unzip it.")
    raise StylebenchError(
        f"{base} has no {split} images of ImageNet. It should hold {official}.tar, or {split}/ "
        f"with that file's content or with a folder for each class, or Kaggle's {KAGGLE[0]}/."
    )


def _content(place: Path) -> tuple[list[ImageClass], list[File]]:
    """Returns the classes that have a folder or a tar in `place`, and all its files."""
    if place.is_dir():
        entries = [entry for entry in os.scandir(place) if is_visible(entry.name)]
        folders = {entry.name: Path(entry) for entry in entries if entry.is_dir()}
        files: list[File] = [Path(entry) for entry in entries if entry.name not in folders]
    else:
        folders, files = {}, [*members_of(place)]
    tars = {f.name.removesuffix(".tar"): f for f in files if CLASS_TAR.fullmatch(f.name)}
    return [ImageClass(*named) for named in (tars | folders).items()], files


def _refuse_a_half_sorted(place: Path, classes: list[ImageClass], loose: list[File]) -> None:
    names = {file.name for file in loose if file.name.startswith("ILSVRC2012_val_")}
    if names and (unsorted := names.difference(*(one.images() for one in classes))):
        raise StylebenchError(
            f"{place} has folders, such as {classes[0].name}, and {len(unsorted)} image(s) that "
            f"are in none, such as {min(unsorted)}. Sort all images into class folders, or none."
        )


def _labelled(place: Path, images: list[File], base: Path) -> list[ImageClass]:
    # Kaggle's table lies beside ILSVRC/.
    whole = base.resolve()
    above = whole.parents[: len(KAGGLE)] if whole.parts[-len(KAGGLE) :] == KAGGLE else ()
    labels = validation_labels([base, *above, *base.parents[: len(above)]])
    by_stem = {Path(image.name).stem: image for image in images}
    if absent := labels.keys() - by_stem.keys():
        raise StylebenchError(
            f"{place} lacks {len(absent)} of the {len(labels)} labelled images, such as "
            f"{min(absent)}. Download or unpack it again."
        )
    if unknown := by_stem.keys() - labels.keys():
        raise StylebenchError(
            f"{len(unknown)} image(s) in {place} have no label, such as {min(unknown)}. Remove "
            "them, or put a whole copy of the labels there."
        )
    classes = defaultdict(list)
    for stem, image in by_stem.items():
        classes[labels[stem]].append(image)
    return [ImageClass(name, place, tuple(own)) for name, own in classes.items()]
