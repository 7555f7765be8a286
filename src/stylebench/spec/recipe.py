"""What an experiment trains: one data set, network and schedule, and the methods to compare."""

from typing import Any, Self

from pydantic import ValidationError, model_validator

from stylebench.spec.base import Count, Name, Settings
from stylebench.spec.data import DataSettings
from stylebench.spec.methods import Method
from stylebench.spec.style import BankSettings, StyleSettings
from stylebench.spec.training import ModelSettings, TrainingSettings
from stylebench.spec.tuning import TRAINING, TUNABLE, Point, TuningSettings, within

BASELINE = "baseline"


class Recipe(Settings):
    #: [The images](#data).
    data: DataSettings
    #: [The classifier](#model). Default: see below.
    model: ModelSettings = ModelSettings()
    #: [The classifier's training](#training).
    training: TrainingSettings
    #: [GPUs for one training](../how-to/cluster.md#several-gpus).
    gpus: Count = 1
    #: [The stylizer, the class distances and the default bank](#style). Default: see below.
    style: StyleSettings = StyleSettings()
    #: A mapping from each method's name to its parts, [built in](methods.md) or [your
    #: own](../how-to/extend.md#a-method). Only the baseline may have no parts.
    methods: dict[Name, Method]
    tuning: TuningSettings = TuningSettings()

    def bank_of(self, method: str) -> BankSettings:
        """The styles that a method trains with, which are also those of its fusion inference."""
        return self.methods[method].bank or self.style.bank

    def has_every_class(self, bank: BankSettings) -> bool:
        spread = bank.source == "in_data" and bank.per_class and not bank.after
        return spread and bank.size >= self.data.extent.classes

    def points_of(self, method: str) -> list[Point]:
        """Returns the settings that are tried for a method; none if it has no grid."""
        grids = {name: part.grid for name, part in self.methods[method].parts.items()}
        owned = [*grids.items(), (TRAINING, self.tuning.training)]
        grid = {f"{owner}.{key}": values for owner, own in owned for key, values in own.items()}
        return self.tuning.points_of(grid)

    @property
    def tuned(self) -> list[str]:
        """The methods whose settings are chosen on validation."""
        has_grids = (any(p.grid for p in method.parts.values()) for method in self.methods.values())
        pairs = zip(self.methods, has_grids, strict=True)
        return [name for name, has_grid in pairs if has_grid or self.tuning.training]

    def training_at(self, point: Point) -> TrainingSettings:
        return TrainingSettings(**dict(self.training) | within(TRAINING, point))

    @model_validator(mode="before")
    @classmethod
    def _lists_under_training_are_a_grid(cls, given: Any) -> Any:
        match given:
            case {"training": dict(training)} if isinstance(given.get("tuning", {}), dict):
                lists = {k: v for k in TUNABLE if isinstance(v := training.get(k), list) and v}
                firsts = {key: values[0] for key, values in lists.items()}
                grid = {key: values for key, values in lists.items() if values[1:]}
                tuning = given.get("tuning", {}) | ({TRAINING: grid} if grid else {})
                return given | {TRAINING: training | firsts, "tuning": tuning}
        return given

    @model_validator(mode="after")
    def _grids_can_be_tried(self) -> Self:
        for key, values in self.tuning.training.items():
            for value in values:
                try:
                    self.training_at({f"{TRAINING}.{key}": value})
                except ValidationError as error:
                    problem = error.errors()[0]["msg"]
                    raise ValueError(f"training.{key}: {problem} (got {value:g})") from None
        for method in self.tuned:
            try:
                self.points_of(method)
            except ValueError as error:
                raise ValueError(f"methods.{method}: {error}") from None
        if self.tuned and self.data.name == "imagenet":
            raise ValueError(
                f"methods.{self.tuned[0]}: no validation images are held out of imagenet. Give "
                "one value, or tune on a part of it as `data.folder`"
            )
        return self
