"""Finds out how a folder is laid out, and lists its images without decoding any."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import IO

from stylebench.errors import StylebenchError
from stylebench.sources import image_list
from stylebench.sources.class_folders import survey_folders
from stylebench.sources.domains import domains_of, refuse_as_a_test_sets_name, with_targets
from stylebench.sources.listing import SPLITS, Item, Survey, files_below, without_training
from stylebench.sources.patterns import CLASS, Patterns

WITH_A_LIST = "If it has a column of splits, some lines should say `train`."
WITH_A_FOLDER = (
    "It should hold <class>/<images>, train/<class>/<images>, or Parquet files with the images' "
    "bytes in them; or name a CSV file that lists the images."
)


def survey(
    root: Path,
    label: str | None = None,
    patterns: Patterns | None = None,
    sources: Sequence[str] = (),
    targets: Sequence[str] = (),
) -> Survey:
    """Returns the images below `root`. If there is no test split, any `val` split becomes it."""
    if patterns and (sources or targets):
        raise StylebenchError("Give data.splits, or data.sources and data.targets, but not both.")
    found = _listed(root, label, patterns, [*sources, *targets] or None)
    if sources or targets:
        found = with_targets(found, sources, targets)
    for name in {item.split for item in found.items} - SPLITS.keys():
        refuse_as_a_test_sets_name(name)
    if unused := (patterns or {}).keys() - {item.split for item in found.items}:
        raise StylebenchError(f"data.splits.{min(unused)} matches no labelled image in {root}.")
    if len(trained := {item.label for item in found.items if item.split == "train"}) < 2:
        why = "".join(f"\n  {path}: {reason}" for path, reason in found.skipped[:3])
        classes = [f"only the class {name}" for name in trained] or ["no class"]
        raise StylebenchError(
            f"{root} has training images of {classes[0]}, and at least 2 are "
            f"needed. {WITH_A_LIST if found.is_a_list else WITH_A_FOLDER}{why}"
        )
    items = [item for item in found.items if item.label in trained]
    if lost := {item.split for item in found.items} - {*SPLITS, *(item.split for item in items)}:
        raise StylebenchError(f"The test set {min(lost)} has none of the training images' classes.")
    if all(item.split != "test" for item in items):
        items = [item._replace(split="test") if item.split == "val" else item for item in items]
    untrained = (
        without_training(found.root, item) for item in found.items if item.label not in trained
    )
    classes = [name for name in found.classes if name in trained]
    return found._replace(classes=classes, items=items, skipped=[*found.skipped, *untrained])


def domains_in(root: Path, label: str | None = None) -> list[str]:
    return domains_of(_listed(root, label, None, domains=[]))


def sources_of(items: Sequence[Item]) -> Iterator[Path | IO[bytes]]:
    for file, of_file in groupby(items, lambda item: item.file):
        own = [item.row for item in of_file]
        if (rows := set(own)) == {None}:
            yield from [file] * len(own)  # a list may name a file twice
            continue
        from stylebench.sources.parquet import image_bytes

        yield from (io.BytesIO(cell) for row, cell in enumerate(image_bytes(file)) if row in rows)


def _listed(
    root: Path, label: str | None, patterns: Patterns | None, domains: Sequence[str] | None
) -> Survey:
    if root.suffix.lower() in image_list.SUFFIXES and root.is_file():
        if patterns:
            raise StylebenchError(f"data.splits is not for a list. Give {root} a column `split`.")
        return image_list.survey_list(root, label)
    if root.is_file():
        return _tables(root, [root], label, patterns)
    try:
        files = list(files_below(root))
    except OSError as error:
        raise StylebenchError(f"{root} can't be read: {error.strerror}.") from None
    tables = [file for file in files if file.suffix.lower() == ".parquet"]
    if patterns and tables and not any(CLASS in pattern for pattern in patterns.values()):
        return _tables(root, tables, label, patterns)
    in_folders = survey_folders(root, files, patterns, domains)
    if patterns or not tables:
        return in_folders
    if len(in_folders.classes) < 2:
        return _tables(root, tables, label, None)
    from stylebench.sources.parquet import holds_images

    for table in tables:
        with suppress(StylebenchError):  # beside class folders, a damaged one is a stray file
            if holds_images(table):
                break
    else:
        return in_folders
    raise StylebenchError(f"{root} has both class folders and {table.name}. Name one or the other.")


def _tables(root: Path, files: list[Path], label: str | None, patterns: Patterns | None) -> Survey:
    from stylebench.sources import parquet  # not at the top, where every job would wait

    return parquet.survey_parquet(root, list(filter(parquet.holds_images, files)), label, patterns)
