"""The base class of all settings, and the value types that they share."""

import os
from collections.abc import Callable, Hashable
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    WrapValidator,
)

T = TypeVar("T", bound=Hashable)

# The context in which settings are read back from a plan, when the user's files may have changed.
SAVED = "saved"


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def added_later(off: Any) -> Any:
    """Declares an option that is `off` by default, and while it is off is no part of a step's name.

    So adding the option renames no run. `off` must mean what the code did before, and never change.
    """
    return Field(default=off, exclude_if=lambda value: value == off)


def _typed_number(value: Any) -> Any:
    """Read `8/255` and `1e-3`, which YAML leaves as text, and refuse its `yes` and `no`."""
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    if not isinstance(value, str):
        return value
    numerator, slash, denominator = value.partition("/")
    try:
        return float(Fraction(numerator) / Fraction(denominator if slash else 1))
    except (ValueError, ArithmeticError):
        raise ValueError("Input should be a number, such as 0.5, 1e-3 or 8/255") from None


def expanded(path: str | Path) -> Path:
    """Returns `path` with `~` expanded. `Path.expanduser` raises for `~pets`, a non-user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _to_json(path: Path) -> str | dict[str, str]:
    return str(path) if str(path).isprintable() else {"bytes": os.fsencode(path).hex()}


def _from_json(given: Any, as_usual: Callable[[Any], Path]) -> Path:
    is_encoded = isinstance(given, dict) and list(given) == ["bytes"]
    return Path(os.fsdecode(bytes.fromhex(given["bytes"]))) if is_encoded else as_usual(given)


def _sorted_once(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("At least one value is needed")
    if len(set(values)) < len(values):
        raise ValueError("A value is listed twice")
    return tuple(sorted(values))


TypedNumber = BeforeValidator(_typed_number)

Number = Annotated[float, TypedNumber]
Whole = Annotated[int, Field(ge=0), TypedNumber]
Count = Annotated[int, Field(ge=1), TypedNumber]
NonNegative = Annotated[float, Field(ge=0), TypedNumber]
Positive = Annotated[float, Field(gt=0), TypedNumber]
Share = Annotated[float, Field(ge=0, le=1), TypedNumber]
# Two types that tell the plan something about a method's setting. The first is at most the images'
# side. Where the second is true, the transform is applied once, before the training.
Pixels = Count
Offline = bool
# Below 16 px, relu4_1 has too few positions for a deviation.
Side = Annotated[int, Field(ge=16), TypedNumber]
Distinct = Annotated[tuple[T, ...], AfterValidator(_sorted_once)]
# JSON can't hold a name whose bytes are not UTF-8, so those are stored in hexadecimal.
AnyPath = Annotated[Path, WrapValidator(_from_json), PlainSerializer(_to_json, when_used="json")]
UserPath = Annotated[AnyPath, AfterValidator(expanded)]

# Names become folders, table cells and MLflow names. The first character keeps them from being
# read as a formula, an option or the store's folder.
Name = Annotated[str, Field(pattern=r"^[^\W_][\w .+-]*$", max_length=80)]

# "mixed" is 16 bits on a GPU and on a CPU with bfloat16; `core.hardware.reduced_dtype` says which.
Precision = Literal["mixed", "float32"]
