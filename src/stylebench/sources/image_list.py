"""A CSV file that lists images and their labels, and perhaps their splits and domains."""

import codecs
import csv
import io
import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from stylebench.errors import StylebenchError
from stylebench.sources.class_folders import why_unreadable
from stylebench.sources.listing import Item, Skipped, Survey, place_of, printable, split_named

SUFFIXES = (".csv", ".tsv", ".txt")
# Each column's headings, without case, spaces and punctuation. The earlier is preferred.
HEADINGS = {
    "path": ("path", "filepath", "imagepath", "filename", "file", "image"),
    "label": ("label", "class", "classname", "category"),
    "split": ("split", "subset", "set"),
    "domain": ("domain",),
}
NO_VALUE = ("", "#N/A")


class ListedImage(NamedTuple):
    line: int
    path: str
    label: str
    split: str = "train"
    domain: str = ""


def survey_list(table: Path, label: str | None) -> Survey:
    """Returns the listed images, sorted. The survey's root is the folder that holds them all."""
    if not (rows := list(_rows(table, label))):
        raise StylebenchError(f"{table} lists no image below its header.")
    _refuse_two_spellings(table, rows)
    folder = table.parent.resolve()
    files = [_file_named(folder, row.path) for row in rows]
    if not any(map(os.path.isfile, files)):
        raise StylebenchError(
            f"{table}, line {rows[0].line}: there is no file {files[0]}, nor any other of the "
            "list. Paths are absolute, or relative to the list's own folder."
        )
    root = Path(os.path.commonpath([folder, *files]))
    items, skipped = set(), set()
    for row, file in zip(rows, files, strict=True):
        reason = why_unreadable(file) if os.path.isfile(file) else "there is no such file"  # noqa: PTH113
        if reason := reason or ("it has no label" if row.label in NO_VALUE else ""):
            skipped.add(Skipped(place_of(root, file), reason))
        else:
            items.add(Item(file, None, row.split, row.label, row.domain))
    labels = {item.label for item in items}
    classes = sorted(labels, key=lambda name: (name.isdigit() * len(name), name))
    return Survey(root, classes, sorted(items), sorted(skipped), is_a_list=True)


def _rows(table: Path, label: str | None) -> Iterator[ListedImage]:
    lines, headings = _below_the_header(table, label)
    columns = _columns(headings, label)
    for line, cells in lines:
        if not any(cells) or cells == headings or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if any(cells[len(headings) :]):
            raise StylebenchError(
                f'{table}, line {line} has more cells than the header. Put "quotes" around a name '
                "that holds the separator."
            )
        given = {key: "".join(cells[index : index + 1]) for key, index in columns.items()}
        if empty := [key for key in given if key != "label" and given[key] in NO_VALUE]:
            raise StylebenchError(
                f"{table}, line {line} has no {empty[0]}. Fill it in, or remove the line."
            )
        if split := split_named(_plain(given.get("split", ""))):
            given["split"] = split
        path = given.pop("path")
        yield ListedImage(
            line, path, **{key: printable(" ".join(x.split())) for key, x in given.items()}
        )


def _below_the_header(
    table: Path, label: str | None
) -> tuple[Iterator[tuple[int, list[str]]], list[str]]:
    """Returns the numbered lines after the first that names both columns, and that one's cells."""
    try:
        text = _decoded(table.read_bytes())
    except OSError as error:
        raise StylebenchError(f"{table} can't be read: {error.strerror}.") from None
    for separator in ",;\t|":
        lines = _lines(table, text, separator)
        for _, cells in lines:
            if {"path", "label"} <= _columns(cells, label).keys():
                return lines, cells
    raise StylebenchError(
        f"{table} should be a CSV file with a line that names its columns `path` and "
        f"`{label or 'label'}`. --label and data.label name another column of labels."
    )


def _decoded(content: bytes) -> str:
    """Returns the text, in an encoding that Excel saves. A detector would misread short lists."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeError:
        return content.decode("cp1252", "replace")


def _plain(word: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", word).casefold()))


def _lines(table: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    except csv.Error as error:
        raise StylebenchError(f"{table}, line {reader.line_num}: {error}.") from None


def _columns(headings: list[str], label: str | None) -> dict[str, int]:
    """Returns the index of each column that is there."""
    found = list(map(_plain, headings))
    wanted = HEADINGS | ({"label": (_plain(label),)} if label else {})
    there = {key: [name for name in names if name in found] for key, names in wanted.items()}
    return {key: found.index(names[0]) for key, names in there.items() if names}


def _file_named(folder: Path, path: str) -> Path:
    """Returns the file, although Windows wrote its slashes or macOS its accents in another way."""
    slashed = os.path.expanduser(path.replace("\\", "/"))  # noqa: PTH111
    names = (path, slashed, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD")))
    there = next((name for name in names if os.path.isfile(folder / name)), slashed)  # noqa: PTH113
    return Path(os.path.normpath(folder / there))


def _refuse_two_spellings(table: Path, rows: Iterable[ListedImage]) -> None:
    """Raises for `Cat` beside `cat`, which would silently be two classes."""
    firsts: dict[tuple[str, str], tuple[str, int]] = {}
    for row in rows:
        for key, name in {"label": row.label, "split": row.split, "domain": row.domain}.items():
            folded = name.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
            first, line = firsts.setdefault((key, folded), (name, row.line))
            # Single letters, such as `a` and `A`, may well be two classes.
            if name != first and len(name) > 1:
                raise StylebenchError(
                    f"{table} has the {key} {first} in line {line}, and {name} in line {row.line}. "
                    "Spell them alike, or give them different names."
                )
