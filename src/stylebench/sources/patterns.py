"""`data.splits`: where each split's images are, for a folder whose layout is not plain."""

import glob
import json
import shlex
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from stylebench.errors import StylebenchError

CLASS = "<class>"
UNMATCHED = "it matches nothing in data.splits"

# By split, such as `{"train": "photo/<class>"}`, or for Parquet `{"test": "test-*.parquet"}`.
Patterns = Mapping[Any, str]


def split_matching(patterns: Patterns, parts: Sequence[str], name: object) -> str | None:
    """Returns the split whose pattern matches the file `name`, or None. Raises if several do."""
    splits = [split for split, pattern in patterns.items() if _matches(pattern, parts)]
    if splits[1:]:
        raise StylebenchError(f"data.splits puts {name} in both {' and '.join(splits)}.")
    return next(iter(splits), None)


def _matches(pattern: str, parts: Sequence[str]) -> bool:
    """Returns whether `pattern` matches the path `parts`, or a folder above it."""
    levels = pattern.strip("/").split("/")
    if len(parts) < len(levels) + (levels[-1] == CLASS):
        return False
    pairs = zip(parts, levels, strict=False)
    return all(level in (CLASS, part) or fnmatchcase(part, level) for part, level in pairs)


def class_level(pattern: str) -> int | None:
    levels = pattern.strip("/").split("/")
    return levels.index(CLASS) if CLASS in levels else None


def pattern_of(*levels: str) -> str:
    return "/".join(level if level in (CLASS, "*") else glob.escape(level) for level in levels)


def offer(choices: Mapping[str, Patterns]) -> str:
    """Returns a message that lists each way to read a folder, with its setting and options."""
    lines = [
        "Say which with data.splits in a study file, or with the options of `data` and `init`:"
    ]
    for meaning, patterns in choices.items():
        setting = ", ".join(
            f"{s}: {json.dumps(p, ensure_ascii=False)}" for s, p in patterns.items()
        )
        options = " ".join(f"--{split} {shlex.quote(own)}" for split, own in patterns.items())
        lines += [f"  {meaning}:", f"    splits: {{{setting}}}", f"    {options}"]
    return "\n".join(lines)
