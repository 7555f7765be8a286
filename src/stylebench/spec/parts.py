"""A part of a method is one Python file. The file is parsed here, and run only by its jobs."""

import ast
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, NoReturn, Self

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter

from stylebench.spec import base
from stylebench.spec.base import AnyPath, Settings, TypedNumber, expanded
from stylebench.spec.style import BankSettings

BUILT_IN = {f.stem: f for f in sorted(Path(__file__).parents[1].glob("augment/methods/[a-z]*.py"))}
# A function and how many arguments each call gives it; or a class, whose instances are called.
ENTRIES = {"transform": 2, "objective": 3, "Transform": 1, "Objective": 1}
# Parameters that are filled in by name, with the steps that each needs.
PROVIDED = {
    "resources": (),
    "stylizer": ("stylizer",),
    "bank": ("stylizer", "bank"),
    "distances": ("distances",),
}
STAGE_NAMES = ("stages", "stem_and_stages")
TYPES: dict[str, Any] = {
    **{name: getattr(base, name) for name in ("Share", "Positive", "NonNegative", "Offline")},
    **{name: getattr(base, name) for name in ("Count", "Whole", "Pixels")},
    "float": Annotated[float, TypedNumber],
    "int": Annotated[int, TypedNumber],
    "bool": bool,
    "str": str,
}


class Info(Settings):
    """What a file may state in a literal `PART_INFO` dictionary."""

    order: int = 0  # among the transforms; below 0 is before the crop and flip
    side_multiple: int = 1  # of which the images' side must be a multiple
    # For the estimate of its cost: further passes of the classifier, and passes of the stylizer.
    extra_passes: float = 0
    stylizer_passes: float = 0


class Part(Info):
    name: str  # a built-in one's, or the name of the user's file
    file: AnyPath | None = None
    entry: str
    arguments: dict[str, Any]
    needs: tuple[str, ...] = ()
    bank: BankSettings | None = None
    offline: bool = False
    lengths: dict[str, int] = {}  # the arguments that are in pixels, each at its greatest
    typed: tuple[str, ...] = ()  # the arguments that the study file gives
    # The values to choose from on validation. `arguments` holds the first of each.
    grid: dict[str, tuple[Any, ...]] = {}

    @property
    def is_objective(self) -> bool:
        return self.entry.lower() == "objective"

    def at(self, values: dict[str, Any]) -> Self:
        """Returns the part with those values from its grid."""
        return self.model_copy(update={"arguments": self.arguments | values, "grid": {}})

    @classmethod
    def read(cls, key: str, given: Any) -> Self:
        """The part that a study file names by `key`. `mixup:` alone asks for its defaults."""
        if key not in BUILT_IN and not key.endswith(".py"):
            _refuse([key], given, f"No such part; give a .py file, or one of {', '.join(BUILT_IN)}")
        file = BUILT_IN.get(key) or expanded(key)
        entry, parameters, info, _ = declared_in(file)
        given = dict(_checked(dict[Any, Any], {} if given is None else given, [key]))
        bank = given.pop("bank", None) if "bank" in parameters else None
        settings = {name: one for name, one in parameters.items() if name not in PROVIDED}
        values = _values(settings, given, key)

        def annotated(kind: str) -> dict[str, list[Any]]:
            return {n: v for n, v in values.items() if getattr(settings[n][0], "id", "") == kind}

        for name in (name for name, own in annotated("Offline").items() if own[1:]):
            _refuse([key, name], given[name], "It takes no grid; make two methods")
        return cls(
            name=key if key in BUILT_IN else file.name,
            file=None if key in BUILT_IN else file,
            entry=entry,
            arguments={name: own[0] for name, own in values.items()},
            needs=tuple({need: 0 for name in parameters for need in PROVIDED.get(name, ())}),
            bank=_checked(BankSettings | None, bank, [key, "bank"]),
            offline=[True] in annotated("Offline").values(),
            lengths={name: max(own) for name, own in annotated("Pixels").items()},
            typed=tuple(given),
            grid={name: tuple(own) for name, own in values.items() if own[1:]},
            **dict(_checked(Info, info, [key, "PART_INFO"])),
        )


Parameters = dict[str, tuple[ast.expr | None, ast.expr | None]]  # each one's type and default


class Declared(NamedTuple):
    entry: str
    parameters: Parameters
    info: Any
    uses_stages: bool


def declared_in(file: Path) -> Declared:
    try:
        return _parse(file, file.read_bytes())
    except OSError as error:
        raise ValueError(f"{file} can't be read: {error.strerror}") from None
    except SyntaxError as error:
        raise ValueError(f"{file}, line {error.lineno}: {error.msg}") from None


@cache
def _parse(file: Path, source: bytes) -> Declared:
    tree, info = ast.parse(source), {}
    entries: list[ast.FunctionDef | ast.ClassDef] = []
    for node in tree.body:
        match node:
            case ast.FunctionDef() | ast.ClassDef() if node.name in ENTRIES:
                entries.append(node)
            case ast.Assign([ast.Name("PART_INFO")], value):
                info = ast.literal_eval(value)
    if len(entries) != 1:
        raise ValueError(f"{file} should define exactly one of {', '.join(ENTRIES)}")
    uses_stages = any(getattr(node, "attr", "") in STAGE_NAMES for node in ast.walk(tree))
    return Declared(entries[0].name, _parameters(entries[0], file), info, uses_stages)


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


def _values(parameters: Parameters, given: dict[str, Any], key: str) -> dict[str, list[Any]]:
    """Returns each setting's checked values: one, or a grid's.

    Constant defaults are among them, so writing one out renames no run.
    """
    for name in given.keys() - parameters:
        known = ", ".join(parameters) or "none"
        _refuse([key, str(name)], given[name], f"It has no setting {name}; it has {known}")
    values = {}
    for name, (annotation, default) in parameters.items():
        if name not in given and default is None:
            raise ValueError(f"{key} needs the setting {name}")
        if name in given or isinstance(default, ast.Constant):
            kind = _annotated_type(annotation) or _type_of(default)
            value = given.get(name, getattr(default, "value", None))
            may_be_none = default and ast.unparse(default) == "None"
            is_a_grid = isinstance(value, list) and kind not in UNCHECKED
            values[name] = own = [
                None if one is None and may_be_none else _checked(kind, one, [key, name])
                for one in (value if is_a_grid and value else [value])
            ]
            if is_a_grid and len(set(own)) < len(own):
                _refuse([key, name], value, "A value is listed twice")
    return values


def _checked(kind: Any, value: Any, keys: list[str]) -> Any:
    """Returns `value` as type `kind`. It is nested under `keys`, so an error names them."""
    for key in reversed(keys):
        kind, value = dict[str, kind], {key: value}
    value = _adapter(kind).validate_python(value)
    for key in keys:
        value = value[key]
    return value


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False))


def _refuse(keys: list[str], value: Any, message: str) -> None:
    def fail(_: Any) -> NoReturn:
        raise ValueError(message)

    _checked(Annotated[Any, BeforeValidator(fail)], value, keys)


def _annotated_type(node: ast.expr | None) -> Any:
    """The type that an annotation spells, or None if it is not one that we check."""
    match node:
        case ast.Name(name):
            return TYPES.get(name)
        case ast.BinOp(one, ast.BitOr(), ast.Constant(None)) if kind := _annotated_type(one):
            return kind | None
        case ast.BinOp(one, ast.BitOr(), other):
            kinds = _annotated_type(one), _annotated_type(other)
            return kinds[0] | kinds[1] if all(kinds) else None
    with suppress(ValueError):  # not literals
        match node:
            case ast.Subscript(ast.Name("Literal"), values):
                return Literal[ast.literal_eval(values)]
            case ast.Subscript(ast.Name("Annotated"), ast.Tuple([one, ast.Call(keywords=bounds)])):
                given: Any = {bound.arg: ast.literal_eval(bound.value) for bound in bounds}
                if (kind := _annotated_type(one)) and given.keys() <= {"ge", "gt", "le", "lt"}:
                    return Annotated[kind, Field(**given)]
    return None


def _type_of(default: ast.expr | None) -> Any:
    """Returns the type that a default implies. An integer, as in `p=1`, admits floats too."""
    match default:
        case ast.Constant(bool()):
            return bool
        case ast.Constant(int()):
            return Annotated[int | float, Field(union_mode="left_to_right"), TypedNumber]
        case ast.Constant(float()) | ast.BinOp(op=ast.Div()):
            return TYPES["float"]
        case ast.Constant(str()):
            return Any
    return WITH_NUMBERS


def _with_numbers(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_with_numbers, value))
    # Plain digits would have come as a number, unless they were quoted.
    if isinstance(value, str) and not value.isdigit():
        with suppress(ValueError):
            return TypeAdapter(TYPES["float"]).validate_python(value)
    return value


WITH_NUMBERS = Annotated[Any, BeforeValidator(_with_numbers)]
# A setting of no known type may be meant to take a list, so there a list is no grid.
UNCHECKED = (Any, WITH_NUMBERS)
