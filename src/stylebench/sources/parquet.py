"""Images and labels as Hugging Face stores them in Parquet."""

import glob
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from stylebench.errors import StylebenchError
from stylebench.sources.listing import Item, Skipped, Survey, place_of, printable, split_named
from stylebench.sources.patterns import UNMATCHED, Patterns, offer, split_matching

USUAL_IMAGES = ("image", "img", "jpg", "png")
USUAL_LABELS = ("label", "labels", "fine_label", "class")
SHARD = re.compile(r"-\d+-of-(\d+)")
# What differs among the shards of one table: their numbers, and in older names a hash.
# `test_1` and `x-0001` are shards; `test_v1` and `test_severity_1` are tables.
NUMBERING = re.compile(
    r"\d+-of-\d+.*|(?<=part-)\d+-.*|(?<!\d)\d{3,}$"
    r"|(?P<kept>(?:^|/|train|training|val|validation|test|data|part|shard|chunk|batch)[-_.]?)\d+$",
    re.I,
)
ROWS_AT_A_TIME = 64


@contextmanager
def _opened(file: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as table:
            yield table
    except MemoryError:  # Arrow's is one of its exceptions too
        raise
    except (pa.ArrowException, OSError) as error:
        raise StylebenchError(f"{file} is damaged or is not Parquet ({error}).") from None


def _image_columns(schema: pa.Schema) -> list[str]:
    return [
        field.name
        for field in schema
        if (pa.types.is_struct(field.type) and field.type.get_field_index("bytes") >= 0)
        or (field.type in (pa.binary(), pa.large_binary()) and field.name in USUAL_IMAGES)
    ]


def holds_images(file: Path) -> bool:
    """Returns whether `file` embeds images' bytes, and not just their paths."""
    with _opened(file) as table:
        has_column = bool(_image_columns(table.schema_arrow))
    return has_column and any(image_bytes(file))


def image_bytes(file: Path) -> Iterator[bytes]:
    """Yields each row's encoded image, from the first column of images."""
    with _opened(file) as table:
        column = _image_columns(table.schema_arrow)[:1]
        for batch in table.iter_batches(ROWS_AT_A_TIME, columns=column):
            for cell in batch[0].to_pylist():
                yield (cell["bytes"] if isinstance(cell, dict) else cell) or b""


def survey_parquet(
    root: Path, files: Sequence[Path], column: str | None, patterns: Patterns | None
) -> Survey:
    if patterns:
        paths = {file: place_of(root, file) for file in files}
        splits = {file: split_matching(patterns, at.split("/"), at) for file, at in paths.items()}
    else:
        splits = {file: _split_of(file, root) for file in files}
        _refuse_two_tables(root, splits)
        if len(set(splits.values())) == 1:
            splits = dict.fromkeys(files, "train")
        if root not in files:  # a shard that is named alone is wanted alone
            _check_whole(splits)
    classes: dict[str, None] = {}
    items, skipped = [], []
    numbered: dict[bool, Path] = {}  # a file whose labels are bare numbers, and one whose are not
    for file, split in sorted(splits.items(), key=lambda pair: pair[1] != "train"):
        if split is None:
            reason = UNMATCHED if patterns else "its name is not train, val or test"
            skipped.append(Skipped(place_of(root, file), reason))
            continue
        names, labels, are_numbers = _labels(file, column)
        if any(labels):
            numbered[are_numbers] = file
        if len(numbered) > 1:
            raise StylebenchError(
                f"The labels of {numbered[True]} are bare numbers, and {numbered[False].name} has "
                "names, so a number could mean different classes in the two. Save it with its "
                "class names, name a column of text with data.label or --label, or leave it out "
                "with data.splits."
            )
        classes |= dict.fromkeys(names)
        items += [Item(file, row, split, label) for row, label in enumerate(labels) if label]
        if unlabelled := [row for row, label in enumerate(labels) if not label]:
            rows = [None] if len(unlabelled) == len(labels) else unlabelled
            skipped += [Skipped(place_of(root, file, row), "it has no label") for row in rows]
    used = {item.label for item in items}
    undeclared = sorted(used - classes.keys(), key=lambda name: (name.isdigit() * len(name), name))
    return Survey(root, [name for name in classes if name in used] + undeclared, items, skipped)


def _split_of(file: Path, root: Path) -> str | None:
    """Returns the split in a name such as `train-00000-of-00002`, `pets_train` or `train/0000`."""
    names = [file.stem, *file.relative_to(root).parts[-2:-1]]
    return next(filter(None, (split_named(name, among_words=True) for name in names)), None)


def _refuse_two_tables(root: Path, splits: dict[Path, str | None]) -> None:
    """Raises if a split has two tables, such as `test.parquet` and `test_corrupted.parquet`."""
    tables: dict[str | None, dict[str, None]] = {}
    for file, split in splits.items():
        name = glob.escape(place_of(root, file).removesuffix(file.suffix))
        pattern = NUMBERING.sub(r"\g<kept>[0-9]*", name) + file.suffix
        tables.setdefault(split, {})[pattern] = None
    unnamed = tables.pop(None, {})
    # Without split names all are pooled, unless one is named as another's variant.
    stems = [pattern.rpartition(".")[0] for pattern in unnamed]
    if not tables and any(a != b and b.startswith(a) for a in stems for b in stems):
        tables["train"] = unnamed
    for split, own in tables.items():
        if len(own) > 1:
            firsts = {name: next(iter(patterns)) for name, patterns in tables.items()}
            choices = {pattern: firsts | {split: pattern} for pattern in own}
            start = os.path.commonprefix(list(own))  # noqa: RUF071 (of names, not of folders)
            if start or len(tables) == 1:
                choices["all of them"] = firsts | {split: f"{start.partition('[')[0]}*"}
            raise StylebenchError(
                f"{root} has several tables that could be {split}. {offer(choices)}"
            )


def _check_whole(splits: dict[Path, str | None]) -> None:
    for split in set(filter(None, splits.values())):
        files = [file for file, own in splits.items() if own == split]
        if len(folders := sorted({str(file.parent) for file in files})) > 1:
            raise StylebenchError(
                f"Both {folders[0]} and {folders[1]} hold a {split} split. Name one of them."
            )
        if (shard := SHARD.search(files[0].name)) and int(shard[1]) != len(files):
            raise StylebenchError(
                f"{files[0]} is one of {int(shard[1])} files, and there are {len(files)}. "
                "Put one whole copy there, or name the one file."
            )


def _labels(file: Path, column: str | None) -> tuple[list[str], list[str], bool]:
    """Returns the declared class names, each row's label or "", and whether labels are numbers."""
    with _opened(file) as table:
        schema = table.schema_arrow
        described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        features = described.get("info", {}).get("features", {})
        declared = {n: f["names"] for n, f in features.items() if "names" in f}
        options = [column] if column else [n for n in USUAL_LABELS if n in schema.names][:1]
        options = options or list(declared)
        if len(options) != 1 or options[0] not in schema.names:
            raise StylebenchError(
                f"Which column of {file} holds the labels? It has {', '.join(schema.names)}. "
                "Name it with --label, or with data.label in a study file."
            )
        values = table.read(options)[0].to_pylist()
    names = [printable(name) for name in declared.get(options[0], [])]
    if len(set(names)) < len(names):  # ImageNet has two classes called "crane"
        names = [f"{n} ({i})" if names.count(n) > 1 else n for i, n in enumerate(names)]

    def name_of(value: object) -> str:
        if value is None or value == -1:
            return ""
        if isinstance(value, str) or (isinstance(value, int) and not names):
            return printable(str(value))
        if isinstance(value, int) and 0 <= value < len(names):
            return names[value]
        raise StylebenchError(f"{file}: {value!r} in the column `{options[0]}` is not one class.")

    return names, list(map(name_of, values)), not names and any(type(v) is int for v in values)
