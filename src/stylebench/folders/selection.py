"""Settles, from their pixels, which images are used and in which split."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from stylebench.errors import StylebenchError
from stylebench.folders.listing import SPLITS, Skipped, Survey, place_of, without_training
from stylebench.folders.reading import Read


class Selection(NamedTuple):
    classes: list[str]
    # Indices into the survey's items, shuffled by their pixels: no file's name or order counts.
    splits: dict[str, list[int]]
    skipped: list[Skipped]

    def counts(self, survey: Survey) -> dict[str, dict[str, int]]:
        zeros = dict.fromkeys(self.classes, 0)
        return {
            name: zeros | Counter(survey.items[index].label for index in indices)
            for name, indices in self.splits.items()
        }

    def refuse_unusable(self) -> None:
        empty = [f"no {name} image" for name, indices in self.splits.items() if not indices]
        if lacks := ["fewer than 2 classes"] * (len(self.classes) < 2) + empty:
            why = "".join(f"\n  {path}: {reason}" for path, reason in self.skipped[:5])
            hint = why or " Without a test split, a class needs two different images."
            raise StylebenchError(f"The usable images leave {' and '.join(lacks)}.{hint}")


def select(survey: Survey, reads: Sequence[Read], test_share: float, seed: int) -> Selection:
    items = survey.items

    def name_of(index: int) -> str:
        return place_of(survey.root, items[index].file, items[index].row)

    keys = {
        index: hashlib.sha256(f"{seed} {read.digest}".encode()).digest()
        for index, read in enumerate(reads)
        if read.digest
    }
    order = sorted(keys, key=lambda index: (keys[index], items[index].label))
    split_of = {index: items[index].split for index in order}
    if all(item.split == "train" for item in items):
        held = _held_out([(items[index].label, keys[index]) for index in order], test_share)
        split_of = {index: "test" if keys[index] in held else "train" for index in order}
        # They have the lowest keys of their classes, and so would all come first or last.
        order.sort(key=lambda index: keys[index][::-1])
    trained = {keys[index]: index for index in order if split_of[index] == "train"}
    labels = {items[index].label for index in order if split_of[index] == "train"}

    splits: dict[str, list[int]] = {name: [] for name in SPLITS}
    problems = {index: read.problem for index, read in enumerate(reads) if read.problem}
    for index in order:
        if items[index].label not in labels:
            problems[index] = without_training(survey.root, items[index]).reason
        elif split_of[index] != "train" and keys[index] in trained:
            problems[index] = f"it is the same image as {name_of(trained[keys[index]])}"
        else:
            splits[split_of[index]].append(index)
    if not splits["val"]:
        del splits["val"]
    skipped = [*survey.skipped, *(Skipped(name_of(i), why) for i, why in sorted(problems.items()))]
    return Selection([name for name in survey.classes if name in labels], splits, skipped)


def _held_out(images: Sequence[tuple[str, bytes]], share: float) -> set[bytes]:
    """That share of each class. Copies of an image count once, and all go to the same side."""
    by_class: dict[str, list[bytes]] = defaultdict(list)
    for label, key in dict.fromkeys(images):
        by_class[label].append(key)
    return {
        key
        for keys in by_class.values()
        for key in keys[: min(max(round(share * len(keys)), 1), len(keys) - 1)]
    }
