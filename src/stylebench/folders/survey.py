"""Finds out how a folder is laid out, and lists its images without decoding any."""

from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.folders.class_folders import survey_folders
from stylebench.folders.listing import Survey, files_below


def survey(root: Path, label: str | None = None) -> Survey:
    """Without a test split, `val` is that. Without either, all is `train`, and is split later."""
    try:
        files = [root] if root.is_file() else list(files_below(root))
    except OSError as error:
        raise StylebenchError(f"{root} can't be read: {error.strerror}.") from None
    if tables := [file for file in files if file.suffix.lower() == ".parquet"]:
        from stylebench.folders import parquet  # not at the top, where every job would wait

        tables = list(filter(parquet.holds_images, tables))
    found = parquet.survey_parquet(root, tables, label) if tables else survey_folders(root, files)
    if len(trained := {item.label for item in found.items if item.split == "train"}) < 2:
        why = "".join(f"\n  {path}: {reason}" for path, reason in found.skipped[:3])
        raise StylebenchError(
            f"{root} has training images of {len(trained)} class(es), and at least 2 are needed. "
            f"It should hold <class>/<images>, train/<class>/<images>, or Parquet files.{why}"
        )
    if any(item.split == "test" for item in found.items):
        return found
    return found._replace(
        items=[item._replace(split="test") if item.split == "val" else item for item in found.items]
    )
