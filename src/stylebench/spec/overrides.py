"""Reads the `KEY=VALUE` pairs of `--config`, for Snakemake and for our own commands."""

import ast
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from stylebench.errors import StylebenchError
from stylebench.spec.load import merged


class _DatesAsText(SafeConstructor):
    """No setting is a date, and `name=2027-01-31` is a likely name."""


_DatesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def read_overrides(pairs: Iterable[str]) -> dict[str, Any]:
    """Returns the values, typed as in a study file. Those of a repeated key are merged."""
    overrides: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise StylebenchError(f"--config takes KEY=VALUE (got {pair!r}).")
        overrides = merged(overrides, {key: _value_of(key, text)})
    return overrides


def _value_of(key: str, text: str) -> Any:
    # Snakemake passes a profile's values on in Python's syntax, whose `None` is text in YAML.
    with suppress(SyntaxError, TypeError, ValueError):
        if isinstance(literal := ast.literal_eval(text), dict | list | None):
            return literal
    yaml = YAML(typ="safe")
    yaml.Constructor = _DatesAsText
    try:
        return yaml.load(text)
    except (ValueError, YAMLError):
        if text.lstrip().startswith(("[", "{")):
            raise StylebenchError(f"--config: the value of {key} is not YAML: {text}") from None
        return text  # such as the path `@scratch/data`, which YAML would want in quotes
