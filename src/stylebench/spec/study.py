"""A whole study."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from stylebench.spec.base import Count, Distinct, NonNegative, Settings, UserPath, Whole
from stylebench.spec.data import EXTENTS, DataSettings
from stylebench.spec.methods import Method
from stylebench.spec.style import StyleSettings
from stylebench.spec.training import ModelSettings, TrainingSettings

BASELINE = "baseline"


def _on_the_unit_scale(epsilon: float) -> float:
    if epsilon >= 1:
        raise ValueError(f"Pixels span 0 to 1: for {epsilon:g} grey levels write {epsilon:g}/255")
    return epsilon


# Names become folders, table cells and MLflow names. The first character keeps them from being
# read as a formula, an option or the store's folder.
Name = Annotated[str, Field(pattern=r"^[^\W_][\w .+-]*$", max_length=80)]
Epsilon = Annotated[NonNegative, AfterValidator(_on_the_unit_scale)]


class FgsmSettings(Settings):
    epsilons: Distinct[Epsilon] = (1 / 255, 2 / 255, 4 / 255)


class FusionSettings(Settings):
    rounds: Distinct[Count] = (1, 3, 10)
    methods: Distinct[Name] | None = None


class Study(Settings):
    name: Name
    data_dir: UserPath = Path("data")
    threads: Count = 1
    seeds: Distinct[Whole] = (0, 1, 2)
    data: DataSettings
    model: ModelSettings = ModelSettings()
    training: TrainingSettings
    style: StyleSettings = StyleSettings()
    methods: dict[Name, Method]
    fgsm: FgsmSettings = FgsmSettings()
    fusion: FusionSettings = FusionSettings()

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if BASELINE not in self.methods:
            raise ValueError(f"methods: add `{BASELINE}: {{}}`, which the others are compared with")
        if unknown := [name for name in self.fusion.methods or () if name not in self.methods]:
            raise ValueError(f"fusion.methods: {', '.join(unknown)} is not among `methods`")
        return self

    @model_validator(mode="after")
    def _fits_the_data(self) -> Self:
        data, extent = self.data, EXTENTS[self.data.name]
        limits = {
            "data.train_per_class": (data.train_per_class, extent.train_per_class),
            "data.test_per_class": (data.test_per_class, extent.test_per_class),
            "style.bank.size": (self.style.bank.size, data.train_size),
            "training.crop_padding": (self.training.crop_padding, extent.side),
        }
        for name, method in self.methods.items():
            if method.cutout:
                limits[f"methods.{name}.cutout.size"] = (method.cutout.size, extent.side)
        for key, (asked, most) in limits.items():
            if asked and asked > most:
                raise ValueError(f"{key}: {asked} is too large; this data allows at most {most}")
        return self
