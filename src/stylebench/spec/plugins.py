"""A method's part that is one Python file. The file is parsed here, and run only by its jobs."""

import ast
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from stylebench.spec.base import (
    AnyPath,
    Count,
    NonNegative,
    Positive,
    Settings,
    Share,
    TypedNumber,
    Whole,
)

BUNDLED = {
    file.stem: file
    for file in Path(__file__).parents[1].glob("augment/methods/*.py")
    if file.stem in ("dsu", "efdmix", "mixstyle")
}

# A function and how many arguments each call gives it; or a class, whose instances are called.
ENTRIES = {"transform": 2, "objective": 3, "Transform": 1, "Objective": 1}
# Parameters that are filled in by name, with the steps that each needs.
PROVIDED = {
    "resources": (),
    "stylizer": ("stylizer",),
    "bank": ("stylizer", "bank"),
    "distances": ("distances",),
}
TYPES: dict[str, Any] = {
    "Share": Share,
    "Positive": Positive,
    "NonNegative": NonNegative,
    "Count": Count,
    "Whole": Whole,
    "float": Annotated[float, TypedNumber],
    "int": Annotated[int, TypedNumber],
    "bool": bool,
    "str": str,
}


class Plugin(Settings):
    file: AnyPath
    entry: str
    needs: tuple[str, ...]
    uses_stages: bool
    arguments: dict[str, Any]

    @property
    def is_objective(self) -> bool:
        return self.entry.lower() == "objective"

    @classmethod
    def read(cls, file: Path, given: Any) -> Self:
        try:
            tree = ast.parse(file.read_bytes())
        except OSError as error:
            raise ValueError(f"{file} can't be read: {error.strerror}") from None
        except SyntaxError as error:
            raise ValueError(f"{file}, line {error.lineno}: {error.msg}") from None
        found = [
            node
            for node in tree.body
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name in ENTRIES
        ]
        if len(found) != 1:
            raise ValueError(f"{file} should define exactly one of {', '.join(ENTRIES)}")
        if not isinstance(given, dict):
            raise ValueError(f"{file.name} takes `key: value` pairs, or {{}} for none")
        parameters = _parameters(found[0], file)
        own = {name: kind for name, kind in parameters.items() if name not in PROVIDED}
        if unknown := [str(key) for key in given if key not in own]:
            known = ", ".join(own) or "none"
            raise ValueError(f"{file.name} has no setting {unknown[0]}; it has {known}")
        return cls(
            file=file,
            entry=found[0].name,
            needs=tuple({need: 0 for name in parameters for need in PROVIDED.get(name, ())}),
            uses_stages=any(getattr(node, "attr", "") == "stages" for node in ast.walk(tree)),
            arguments=_arguments(own, given, file),
        )


Parameters = dict[str, tuple[ast.expr | None, ast.expr | None]]  # each one's type and default


def _parameters(entry: ast.FunctionDef | ast.ClassDef, file: Path) -> Parameters:
    functions = entry.body if isinstance(entry, ast.ClassDef) else [entry]
    for function in functions:
        if isinstance(function, ast.FunctionDef) and function.name in (entry.name, "__init__"):
            signature = function.args
            positional = [*signature.posonlyargs, *signature.args]
            names = [parameter.arg for parameter in positional[: ENTRIES[entry.name]]]
            if len(names) < ENTRIES[entry.name] or {"labels", "targets", "y"} & set(names):
                first = "model, batch, rng" if entry.name == "objective" else "batch, rng"
                raise ValueError(f"{file}: {entry.name} should start with the parameters {first}")
            defaults = [None] * (len(positional) - len(signature.defaults)) + signature.defaults
            pairs = zip(
                positional + signature.kwonlyargs, defaults + signature.kw_defaults, strict=True
            )
            return {p.arg: (p.annotation, d) for p, d in list(pairs)[ENTRIES[entry.name] :]}
    fields = (node for node in functions if isinstance(node, ast.AnnAssign))  # a dataclass's
    return {ast.unparse(f.target): (f.annotation, f.value) for f in fields if entry.decorator_list}


def _arguments(parameters: Parameters, given: dict[str, Any], file: Path) -> dict[str, Any]:
    """With the plain defaults too, so that writing one out makes no new run."""
    arguments = {}
    for name, (annotation, default) in parameters.items():
        if name not in given and default is None:
            raise ValueError(f"{file.name} needs the setting {name}")
        if name in given or isinstance(default, ast.Constant):
            kind = TYPES.get(ast.unparse(annotation) if annotation else "") or _type_of(default)
            value = given.get(name, getattr(default, "value", None))
            if value is None and default and ast.unparse(default) == "None":
                kind = Any
            try:
                arguments[name] = TypeAdapter(kind).validate_python(value)
            except ValidationError as error:
                problem = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise ValueError(f"{file.name}: {name}: {problem} (got {value!r})") from None
    return arguments


def _type_of(default: ast.expr | None) -> Any:
    """A whole default, as in `p=1`, does not say that every value is whole."""
    match default:
        case ast.Constant(bool()):
            return bool
        case ast.Constant(int()):
            return Annotated[int | float, Field(union_mode="left_to_right"), TypedNumber]
        case ast.Constant(float()) | ast.BinOp(op=ast.Div()):
            return TYPES["float"]
        case ast.Constant(str()):
            return Any
    return Annotated[Any, BeforeValidator(_with_numbers)]


def _with_numbers(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_with_numbers, value))
    # Plain digits would have come as a number, unless they were quoted.
    if isinstance(value, str) and not value.isdigit():
        with suppress(ValueError):
            return TypeAdapter(TYPES["float"]).validate_python(value)
    return value
