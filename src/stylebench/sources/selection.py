"""Settles, from their pixels, which images are used and in which split."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from stylebench.errors import StylebenchError
from stylebench.sources.class_folders import DERIVED_NAME
from stylebench.sources.depth import Range, common_range, refuse_crushing
from stylebench.sources.duplicates import Thumbnail, duplicate_groups
from stylebench.sources.listing import SPLITS, Skipped, Survey, in_order, without_training
from stylebench.sources.reading import Read, as_seen, each_source

# Unless it is asked for, the centre square must keep this much of the images, on average.
MIN_KEPT_BY_A_CROP = 0.5
MAX_DUPLICATES_AS_A_CLASS = 8


class ChosenImages(NamedTuple):
    classes: list[str]
    # Indices into the survey's items, shuffled by their pixels: no file's name or order counts.
    splits: dict[str, list[int]]
    skipped: list[Skipped]
    groups: dict[int, int]  # each index's group id, which is equal among duplicates

    def counts(self, survey: Survey) -> dict[str, dict[str, int]]:
        zeros = dict.fromkeys(self.classes, 0)
        return {
            name: zeros | Counter(survey.items[index].label for index in indices)
            for name, indices in self.splits.items()
        }

    def refuse_unusable(self) -> None:
        empty = [f"no {name} image" for name, indices in self.splits.items() if not indices]
        if lacks := (["fewer than 2 classes"] if len(self.classes) < 2 else []) + empty:
            why = "".join(f"\n  {path}: {reason}" for path, reason in self.skipped[:5])
            hint = why or " Without a test split, a class needs two different images."
            raise StylebenchError(
                f"The usable images leave {' and '.join(lacks)}.{hint}\nIf different images are "
                "taken for duplicates, set `data.copies: identical`, or give --copies identical."
            )

    def range_of(self, reads: Sequence[Read]) -> Range | None:
        """Returns the range of the training images of more than 8 bits, or None if none has."""
        ranges = [own for index in self.splits["train"] if (own := reads[index].extremes)]
        if ranges:
            refuse_crushing(ranges, chosen := common_range(ranges))
            return chosen
        if any(reads[index].extremes for indices in self.splits.values() for index in indices):
            raise StylebenchError(
                "Some test images have more than 8 bits, and no training image has. Give their "
                "black and white with `data.range: [LOW, HIGH]`, or with --range LOW HIGH."
            )
        return None

    def kept_by_a_crop(self, reads: Sequence[Read]) -> float:
        return fmean(min(reads[i].size) / max(reads[i].size) for i in self.splits["train"])


def select(
    survey: Survey,
    reads: Sequence[Read],
    test_share: float,
    seed: int,
    copies: str = "similar",
    threads: int = 1,
) -> ChosenImages:
    items, name_of = survey.items, survey.name_of
    problems = {index: read.problem for index, read in enumerate(reads) if read.problem}
    problems |= _masks(survey, reads)
    keys = {
        index: hashlib.sha256(f"{seed} {read.digest}".encode()).digest()
        for index, read in enumerate(reads)
        if index not in problems
    }
    order = sorted(keys, key=lambda index: (keys[index], items[index].label))
    groups = _duplicate_groups(survey, reads, order, threads, copies == "similar")
    problems |= _in_several_classes(survey, groups)
    order = [index for index in order if index not in problems]
    split_of = {index: items[index].split for index in order}
    if all(item.split != "test" for item in items):
        pool = [index for index in order if split_of[index] == "train"]
        _refuse_classes_of_one_picture(survey, reads, {index: groups[index] for index in pool})
        held = _held_out([(items[index].label, groups[index]) for index in pool], test_share)
        split_of |= {index: "test" for index in pool if groups[index] in held}
        # They have the lowest keys of their classes, and so would all come first or last.
        order.sort(key=lambda index: keys[index][::-1])
    trained = {groups[index]: index for index in order if split_of[index] == "train"}
    labels = {items[index].label for index in order if split_of[index] == "train"}
    # Settings are chosen on a source domain's held-out images, so no target may share those either.
    of_sources = {groups[i]: i for i in order if items[i].domain and split_of[i] in SPLITS}

    names = [*SPLITS, *in_order(item.split for item in items)]
    splits: dict[str, list[int]] = {name: [] for name in names}
    for index in order:
        if items[index].label not in labels:
            problems[index] = without_training(survey.root, items[index]).reason
        elif split_of[index] != "train" and groups[index] in trained:
            problems[index] = f"it is the same image as {name_of(trained[groups[index]])}"
        elif split_of[index] not in SPLITS and groups[index] in of_sources:
            problems[index] = f"it is the same image as {name_of(of_sources[groups[index]])}"
        else:
            splits[split_of[index]].append(index)
    if not splits["val"]:
        del splits["val"]
    skipped = [*survey.skipped, *(Skipped(name_of(i), why) for i, why in sorted(problems.items()))]
    return ChosenImages(
        [name for name in survey.classes if name in labels], splits, skipped, groups
    )


def _masks(survey: Survey, reads: Sequence[Read]) -> dict[int, str]:
    """Returns the reason for each mask's index, such as a `7.png` of few colours beside `7.jpg`."""
    by_stem: dict[Path, list[int]] = defaultdict(list)
    for index, item in enumerate(survey.items):
        if item.row is None and reads[index].digest:
            by_stem[item.file.with_suffix("")].append(index)
            if DERIVED_NAME.fullmatch(item.file.stem) or not reads[index].has_few_colours:
                for tag in (r"^[^\W\d_]+[-_. ](?=.)", r"(?<=.)[-_. ][^\W\d_]+$"):
                    by_stem[item.file.parent / re.sub(tag, "", item.file.stem)].append(index)
    return {
        mask: f"it looks like a mask of {survey.name_of(photograph)}"
        for indices in by_stem.values()
        for mask in indices
        for photograph in indices
        if reads[mask].has_few_colours > reads[photograph].has_few_colours
        and reads[mask].size == reads[photograph].size
    }


def _duplicate_groups(
    survey: Survey, reads: Sequence[Read], order: list[int], threads: int, similar_too: bool
) -> dict[int, int]:
    """Returns a group id for each index in `order`, which is equal among duplicates."""
    firsts: dict[str, int] = {}
    for index in order:
        firsts.setdefault(reads[index].digest, index)
    groups = distinct = list(firsts.values())

    def thumbnails_of(wanted: list[int], side: int) -> Iterator[Thumbnail]:
        indices = sorted(distinct[n] for n in wanted)  # a Parquet file is read in order
        items = [survey.items[index] for index in indices]
        made = each_source(items, threads, lambda source: Thumbnail.of(as_seen(source), side))
        by_index = dict(zip(indices, made, strict=True))
        return (by_index[distinct[n]] for n in wanted)

    if similar_too and distinct:
        labels = [survey.items[index].label for index in distinct]
        groups = duplicate_groups(
            [reads[index] for index in distinct], labels, thumbnails_of
        ).tolist()
    by_digest = dict(zip(firsts, groups, strict=True))
    return {index: by_digest[reads[index].digest] for index in order}


def _in_several_classes(survey: Survey, groups: dict[int, int]) -> dict[int, str]:
    by_label: dict[int, dict[str, int]] = defaultdict(dict)
    for index, group in groups.items():
        by_label[group].setdefault(survey.items[index].label, index)
    return {
        index: f"it is also in another class, as {survey.name_of(other)}"
        for index, group in groups.items()
        for label, other in by_label[group].items()
        if label != survey.items[index].label
    }


def _refuse_classes_of_one_picture(
    survey: Survey, reads: Sequence[Read], groups: dict[int, int]
) -> None:
    """Raises if a class is all duplicates of one picture, and so would have no test image."""
    by_class: dict[str, dict[str, int]] = defaultdict(dict)
    for index, group in groups.items():
        by_class[survey.items[index].label][reads[index].digest] = group
    for label, own in by_class.items():
        if len(own) > MAX_DUPLICATES_AS_A_CLASS and len(set(own.values())) == 1:
            raise StylebenchError(
                f"All {len(own)} images of {label} look like duplicates of one, so none can be "
                "tested. If they are not, set `data.copies: identical`, or give --copies identical."
            )


def _held_out(images: Sequence[tuple[str, int]], share: float) -> set[int]:
    """Returns the groups of duplicates to hold out for testing: the fraction `share` per class."""
    by_class: dict[str, list[int]] = defaultdict(list)
    for label, group in dict.fromkeys(images):
        by_class[label].append(group)
    return {
        group
        for groups in by_class.values()
        for group in groups[: min(max(round(share * len(groups)), 1), len(groups) - 1)]
    }
