"""Show how a folder of images is understood: its classes, its splits, and what is left out."""

import json
import os
from argparse import ArgumentParser, Namespace
from importlib import import_module

from tabulate import tabulate
from tqdm import tqdm

from stylebench.cli.folder_arguments import add_reading, data_settings
from stylebench.sources.listing import summarised
from stylebench.spec.base import expanded


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=expanded, metavar="FOLDER", help="class folders, Parquet, or a CSV list"
    )
    add_reading(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: Namespace) -> None:
    # These import SciPy, which the other commands should not wait for.
    reading, choosing = (import_module(f"stylebench.sources.{m}") for m in ("reading", "selection"))
    data, threads = data_settings(arguments.folder, arguments), min(8, os.cpu_count() or 1)
    found = data.survey()
    reads = reading.read_all(found.items, threads)
    reads = list(tqdm(reads, total=len(found.items), unit=" images", leave=False, disable=None))
    selection = choosing.select(
        found, reads, data.test_share, data.split_seed, data.copies, threads
    )
    counts, within = selection.counts(found), data.range or selection.range_of(reads)
    if arguments.json:
        skipped = [one._asdict() for one in selection.skipped]
        said = {"classes": selection.classes, "splits": counts, "skipped": skipped}
        print(json.dumps(said | ({"range": within} if within else {})))
        selection.refuse_unusable()
        return
    rows = [[name, *(own[name] for own in counts.values())] for name in selection.classes]
    rows.append([f"all {len(rows)} classes", *map(len, selection.splits.values())])
    print(tabulate(rows, ["class", *counts], disable_numparse=[0]), end="\n\n")
    if data.listed and data.listed.sources:
        print(f"Source domains: {', '.join(data.listed.sources)}.")
    if data.named_tests:
        mean = f" Tables and claims name their mean `{data.means[0]}`." if data.means else ""
        print(f"Test sets of their own: {', '.join(data.named_tests)}.{mean}")
    if all(item.split != "test" for item in found.items):
        print(f"There is no test split, so {data.test_share:.0%} of each class is held out.")
    if within:
        print(
            "Of images of more than 8 bits, {:g} is black and {:g} white (data.range).".format(
                *within
            )
        )
    if selection.classes and (kept := selection.kept_by_a_crop(reads)) < 0.99:
        print(f"A centre square keeps {kept:.0%} of an image; `init` keeps it whole (data.fit).")
    print(f"Left out: {len(selection.skipped) or 'nothing'}")
    for path, reason in summarised(selection.skipped):
        print(f"  {path}: {reason}")
    selection.refuse_unusable()
