"""A method: any number of transforms, and at most one objective."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationInfo, model_validator

from stylebench.spec.base import SAVED, Settings
from stylebench.spec.parts import Part
from stylebench.spec.style import BankSettings
from stylebench.spec.tuning import Point, within


class Method(Settings):
    parts: dict[str, Part]  # in the order in which they run

    @model_validator(mode="before")
    @classmethod
    def _from_names_and_settings(cls, given: Any, info: ValidationInfo) -> Any:
        """Reads the parts, which a study file gives by name or path, each with its settings."""
        if not isinstance(given, dict | None) or (
            info.context == SAVED and "parts" in (given or ())
        ):
            return given
        given, parts = dict(given or {}), dict[str, Part]()
        if info.context == SAVED:  # a plan that 0.1.0 saved lists the files apart
            files = given.pop("plugins", {})
            for name, saved in files.items():
                parts[name] = Part(name=name, **{k: saved[k] for k in saved if k != "uses_stages"})
        for key, settings in given.items():
            if (part := Part.read(str(key), settings)).name in parts:
                raise ValueError(f"Two of its files are called {part.name}: rename one")
            parts[part.name] = part
        return dict(cls.of(parts.values()))

    @classmethod
    def of(cls, parts: Iterable[Part]) -> Self:
        in_order = sorted(parts, key=lambda part: (part.is_objective, part.order))
        return cls.model_construct(parts={part.name: part for part in in_order})

    @model_validator(mode="after")
    def _parts_combine(self) -> Self:
        if len(self.objectives) > 1:
            raise ValueError(f"{' and '.join(self.objectives)} each replace the loss: choose one")
        if len({part.bank for part in self.parts.values() if part.bank}) > 1:
            raise ValueError("Its parts share one bank, and are given different ones")
        return self

    def at(self, point: Point) -> Self:
        return self.of(part.at(within(name, point)) for name, part in self.parts.items())

    @property
    def typed(self) -> Point:
        """The settings that the study file gives one value."""
        return {
            f"{name}.{key}": part.arguments[key]
            for name, part in self.parts.items()
            for key in part.typed
            if key not in part.grid
        }

    @property
    def objectives(self) -> dict[str, Part]:
        return {name: part for name, part in self.parts.items() if part.is_objective}

    @property
    def transforms(self) -> dict[str, Part]:
        return {name: part for name, part in self.parts.items() if not part.is_objective}

    @property
    def files(self) -> dict[str, Path]:
        """The path of each part that is the user's own."""
        return {name: part.file for name, part in self.parts.items() if part.file}

    @property
    def bank(self) -> BankSettings | None:
        return next((part.bank for part in self.parts.values() if part.bank), None)

    @property
    def needs(self) -> list[str]:
        """The steps, besides the data, whose results its parts read."""
        return sorted({kind for part in self.parts.values() for kind in part.needs})

    @property
    def resolved(self) -> dict[str, Any]:
        """The settings of its training step: the parts' arguments, and when each part runs."""
        return {
            "parts": [[name, part.arguments] for name, part in self.parts.items()],
            "objective": next(iter(self.objectives), None),
            "before_crop": [name for name, part in self.transforms.items() if part.order < 0],
            "offline": [name for name, part in self.transforms.items() if part.offline],
        }
