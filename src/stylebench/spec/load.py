"""Turns a study file and its overrides into a `Study`, or says which keys are wrong."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError

from stylebench.errors import StylebenchError
from stylebench.spec.study import Study


def load_study(config: Mapping[str, Any], files: Sequence[str | Path]) -> Study:
    """Check `config`, which Snakemake merged from `files`. The last file names the study."""
    paths = [Path(file) for file in files]
    for path in paths:
        _refuse_repeated_keys(path)
    try:
        return Study.model_validate({"name": paths[-1].stem, **config})
    except ValidationError as error:
        problems = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
        raise StylebenchError(f"The settings of {paths[-1].name} are refused:{problems}") from None


def _refuse_repeated_keys(path: Path) -> None:
    """Snakemake's own reader would keep the last of two equal keys without a word."""
    try:
        YAML(typ="safe").load(path)
    except DuplicateKeyError as error:
        line = error.problem_mark.line + 1
        raise StylebenchError(f"{path.name}, line {line}: {error.problem}") from None


def _describe(problem: ErrorDetails) -> str:
    key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
    message = problem["msg"].removeprefix("Value error, ")
    match problem["type"]:
        case "extra_forbidden":
            message = "No such setting; docs/settings.md lists them"
        case "string_pattern_mismatch":
            message = "A name starts with a letter or digit, and may also hold spaces and _ . + -"
        case "model_type" | "dict_type":
            message = "Input should be `key: value` pairs, or {} for none"
        case "tuple_type":
            message = "Input should be a list in [brackets]"
    if key and not isinstance(problem["input"], dict):
        message += f" (got {problem['input']!r})"
    return f"{key}: {message}" if key else message
