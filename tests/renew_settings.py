"""Writes the tables of docs/reference/settings.md from the settings models: `make settings`.

A field's description is the `#:` comment above it. Unlike a string, a comment costs nothing at
start-up and is no part of the code's digest, so rewording one renames no step.
"""

import inspect
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic.fields import FieldInfo

from stylebench.spec.base import Settings
from stylebench.spec.site import Site
from stylebench.spec.study import Study

Model = type[Settings]

PAGE = Path(__file__).resolve().parents[1] / "docs/reference/settings.md"
# A marker that names a model, and the table below it.
TABLE = re.compile(r"<!-- model: (\w+) -->\n(?:\n(?:\|.*\n)+)?")
DESCRIBED_FIELD = re.compile(r"((?:^    #: .*\n)+)    (\w+):", re.MULTILINE)
# Fields that stylebench fills in. A method's parts are described with the methods.
INTERNAL = {"Study.origin", "DataSettings.listed", "TuningSettings.training", "Method.parts"}


def fields_of(model: Model) -> dict[str, FieldInfo]:
    fields = model.model_fields.items()
    return {name: field for name, field in fields if f"{model.__name__}.{name}" not in INTERNAL}


def models_in(annotation: Any) -> Iterator[Model]:
    if inspect.isclass(annotation) and issubclass(annotation, Settings):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def all_models(*roots: Model) -> Iterator[Model]:
    """Yields these models and all that they nest."""
    for model in roots:
        yield model
        for field in fields_of(model).values():
            yield from all_models(*models_in(field.annotation))


@cache
def descriptions_of(model: Model) -> dict[str, str]:
    """Returns the description of each field that has one, inherited fields included."""
    parents = (parent for parent in reversed(model.__mro__) if issubclass(parent, Settings))
    return {
        name: " ".join(line.removeprefix("    #: ") for line in comment.splitlines())
        for parent in parents
        for comment, name in DESCRIBED_FIELD.findall(inspect.getsource(parent))
    }


def as_yaml(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        is_grey_levels = round(value, 6) != value and (value * 255).is_integer()
        return f"{value * 255:g}/255" if is_grey_levels else f"{value:g}"
    return str(value)


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "none" if field.default in (None, (), {}) else f"`{as_yaml(field.default)}`"


def rows_of(model: Model, tabled: set[Model], prefix: str = "") -> Iterator[str]:
    """Yields a row for each setting. A nested model without a table of its own gets dotted keys."""
    inherited = {
        name for parent in model.__bases__ if parent in tabled for name in fields_of(parent)
    }
    for name, field in fields_of(model).items():
        nested = next(models_in(field.annotation), None)
        if nested and nested not in tabled and fields_of(nested):
            yield from rows_of(nested, tabled, f"{prefix}{name}.")
        elif name not in inherited:
            if name not in descriptions_of(model):
                raise ValueError(f"{model.__name__}.{name} needs a `#:` comment above it")
            description = descriptions_of(model)[name].removesuffix(".")
            meaning, _, default = description.partition(". Default: ")
            yield f"| `{prefix}{name}` | {default or default_of(field)} | {meaning} |\n"


def renewed(page: str) -> str:
    models = {model.__name__: model for model in all_models(Study, Site)}
    tabled = {models[name] for name in TABLE.findall(page)}

    def table(marker: re.Match[str]) -> str:
        heading = f"<!-- model: {marker[1]} -->\n\n| Key | Default | Meaning |\n|---|---|---|\n"
        return heading + "".join(rows_of(models[marker[1]], tabled))

    return TABLE.sub(table, page)


if __name__ == "__main__":
    PAGE.write_text(renewed(PAGE.read_text("utf-8")), "utf-8")
