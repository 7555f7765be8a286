"""Show how a folder of images is understood: its classes, its splits, and what is left out."""

import json
import os
from argparse import ArgumentParser, Namespace
from collections import defaultdict

from tabulate import tabulate
from tqdm import tqdm

from stylebench.folders.listing import Survey, place_of
from stylebench.folders.reading import Read, read_all
from stylebench.folders.selection import Selection, select
from stylebench.folders.survey import survey
from stylebench.spec.base import expanded
from stylebench.spec.data import TEST_SHARE


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=expanded, metavar="FOLDER", help="class folders, or Parquet")
    parser.add_argument("--label", metavar="COLUMN", help="Parquet's column of labels")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: Namespace) -> None:
    found = survey(arguments.folder, arguments.label)
    reads = read_all(found.items, min(8, os.cpu_count() or 1))
    progress = tqdm(reads, total=len(found.items), unit=" images", leave=False, disable=None)
    selection = select(found, outcomes := list(progress), TEST_SHARE, seed=0)
    counts = selection.counts(found)
    if arguments.json:
        skipped = [one._asdict() for one in selection.skipped]
        print(json.dumps({"classes": selection.classes, "splits": counts, "skipped": skipped}))
    else:
        rows = [[name, *(own[name] for own in counts.values())] for name in selection.classes]
        rows.append([f"all {len(rows)} classes", *map(len, selection.splits.values())])
        print(tabulate(rows, ["class", *counts], disable_numparse=[0]))
        if all(item.split == "train" for item in found.items):
            print(f"\nThere is no test split, so {TEST_SHARE:.0%} of each class is held out.")
        for paths in _in_several_classes(found, outcomes, selection):
            print(f"Kept, though one image is in several classes: {', '.join(paths)}")
        print(f"\nLeft out: {len(selection.skipped) or 'nothing'}")
        print("".join(f"  {path}: {reason}\n" for path, reason in selection.skipped), end="")
    selection.refuse_unusable()


def _in_several_classes(found: Survey, reads: list[Read], selection: Selection) -> list[list[str]]:
    copies: dict[str, dict[str, str]] = defaultdict(dict)
    for index in sorted(index for indices in selection.splits.values() for index in indices):
        file, row, _, label = found.items[index]
        copies[reads[index].digest][label] = place_of(found.root, file, row)
    return [list(paths.values()) for paths in copies.values() if len(paths) > 1]
