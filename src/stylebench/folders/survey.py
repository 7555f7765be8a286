"""Finds out how a folder is laid out, and lists its images without decoding any."""

from contextlib import suppress
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.folders.class_folders import survey_folders
from stylebench.folders.listing import Survey, files_below, without_training


def survey(root: Path, label: str | None = None) -> Survey:
    """Without a test split, `val` is that. Without either, all is `train`, and is split later."""
    found = _listed(root, label)
    if len(trained := {item.label for item in found.items if item.split == "train"}) < 2:
        why = "".join(f"\n  {path}: {reason}" for path, reason in found.skipped[:3])
        classes = [f"only the class {name}" for name in trained] or ["no class"]
        raise StylebenchError(
            f"{root} has training images of {classes[0]}, and at least 2 are "
            "needed. It should hold <class>/<images>, train/<class>/<images>, or Parquet files "
            f"with the images' bytes in them.{why}"
        )
    items = [item for item in found.items if item.label in trained]
    if all(item.split != "test" for item in items):
        items = [item._replace(split="test") if item.split == "val" else item for item in items]
    untrained = (without_training(root, item) for item in found.items if item.label not in trained)
    classes = [name for name in found.classes if name in trained]
    return Survey(root, classes, items, [*found.skipped, *untrained])


def _listed(root: Path, label: str | None) -> Survey:
    if root.is_file():
        return _tables(root, [root], label)
    try:
        files = list(files_below(root))
    except OSError as error:
        raise StylebenchError(f"{root} can't be read: {error.strerror}.") from None
    in_folders = survey_folders(root, files)
    if not (tables := [file for file in files if file.suffix.lower() == ".parquet"]):
        return in_folders
    if len(in_folders.classes) < 2:
        return _tables(root, tables, label)
    from stylebench.folders.parquet import holds_images

    for table in tables:
        with suppress(StylebenchError):  # beside class folders, a damaged one is a stray file
            if holds_images(table):
                break
    else:
        return in_folders
    raise StylebenchError(f"{root} has both class folders and {table.name}. Name one or the other.")


def _tables(root: Path, files: list[Path], label: str | None) -> Survey:
    from stylebench.folders import parquet  # not at the top, where every job would wait

    return parquet.survey_parquet(root, list(filter(parquet.holds_images, files)), label)
