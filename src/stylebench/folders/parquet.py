"""Images and labels as Hugging Face stores them in Parquet."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from stylebench.errors import StylebenchError
from stylebench.folders.listing import Item, Skipped, Survey, place_of, printable, split_named

USUAL_LABELS = ("label", "labels", "fine_label", "class")
SHARD = re.compile(r"(?P<split>.*?)(-(?P<index>\d+)-of-(?P<count>\d+).*|[-_]\d+)?")
ROWS_AT_A_TIME = 64


@contextmanager
def _opened(file: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as table:
            yield table
    except (pa.ArrowException, OSError) as error:
        raise StylebenchError(f"{file} is damaged or is not Parquet ({error}).") from None


def _image_columns(schema: pa.Schema) -> list[str]:
    structs = (field for field in schema if pa.types.is_struct(field.type))
    return [field.name for field in structs if field.type.get_field_index("bytes") >= 0]


def holds_images(file: Path) -> bool:
    with _opened(file) as table:
        return bool(_image_columns(table.schema_arrow))


def image_bytes(file: Path) -> Iterator[bytes]:
    """Of each row, from the first column of images."""
    with _opened(file) as table:
        column = _image_columns(table.schema_arrow)[:1]
        for batch in table.iter_batches(ROWS_AT_A_TIME, columns=column):
            yield from ((cell or {}).get("bytes") or b"" for cell in batch[0].to_pylist())


def survey_parquet(root: Path, files: Sequence[Path], column: str | None) -> Survey:
    splits = {file: _split_of(file, root) for file in files}
    if not any(splits.values()) and len({_shard(file)["split"] for file in files}) == 1:
        splits = dict.fromkeys(files, "train")
    _check_whole(splits)
    classes: dict[str, None] = {}
    items, skipped = [], []
    for file, split in sorted(splits.items(), key=lambda pair: pair[1] != "train"):
        if split is None:
            skipped.append(Skipped(place_of(root, file), "its name is not train, val or test"))
            continue
        names, labels = _labels(file, column)
        classes |= dict.fromkeys(names)
        items += [Item(file, row, split, label) for row, label in enumerate(labels) if label]
        if unlabelled := [row for row, label in enumerate(labels) if not label]:
            rows = [None] if len(unlabelled) == len(labels) else unlabelled
            skipped += [Skipped(place_of(root, file, row), "it has no label") for row in rows]
    used = {item.label for item in items}
    undeclared = sorted(used - classes.keys(), key=lambda name: (name.isdigit() * len(name), name))
    return Survey(root, [name for name in classes if name in used] + undeclared, items, skipped)


def _shard(file: Path) -> re.Match[str]:
    match = SHARD.fullmatch(printable(file.stem))
    assert match
    return match


def _split_of(file: Path, root: Path) -> str | None:
    """From `train-00000-of-00002`, `pets-train` or `train/0000`."""
    name = _shard(file)["split"]
    names = [name, re.split("[-_.]", name)[-1], *file.relative_to(root).parts[-2:-1]]
    return next(filter(None, map(split_named, names)), None)


def _check_whole(splits: dict[Path, str | None]) -> None:
    for split in set(filter(None, splits.values())):
        files = [file for file, own in splits.items() if own == split]
        if len(folders := sorted({str(file.parent) for file in files})) > 1:
            raise StylebenchError(
                f"Both {folders[0]} and {folders[1]} hold a {split} split. Name one of them."
            )
        if (count := _shard(files[0])["count"]) and int(count) != len(files):
            raise StylebenchError(
                f"{files[0]} is one of {int(count)} {split} files, and there are {len(files)}. "
                "Put one whole copy there; for a subset, set data.train_per_class."
            )


def _labels(file: Path, column: str | None) -> tuple[list[str], list[str]]:
    """The class names that the file declares, and each row's; empty for an unlabelled row."""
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

    return names, list(map(name_of, values))
