"""An experiment: one data set, network and schedule, and the methods that are compared on them."""

import re
from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from stylebench.spec.base import (
    SAVED,
    Count,
    Distinct,
    Name,
    NonNegative,
    Positive,
    Precision,
    Settings,
    Whole,
)
from stylebench.spec.data import DataSettings
from stylebench.spec.methods import PARTS, Method
from stylebench.spec.style import BankSettings, StyleSettings
from stylebench.spec.training import TIMM, ModelSettings, TrainingSettings

BASELINE = "baseline"
UNSEEN = "unseen"


def _on_the_unit_scale(epsilon: float) -> float:
    if epsilon >= 1:
        raise ValueError(f"Pixels span 0 to 1: for {epsilon:g} grey levels write {epsilon:g}/255")
    return epsilon


Epsilon = Annotated[NonNegative, AfterValidator(_on_the_unit_scale)]


class FgsmSettings(Settings):
    epsilons: Distinct[Epsilon] = (1 / 255, 2 / 255, 4 / 255)
    # What a paper's epsilon came to in pixel units, over the size that the paper states.
    authors_scale: Positive = 1.0


class PgdSettings(Settings):
    epsilons: Annotated[tuple[Epsilon, ...], AfterValidator(lambda e: tuple(sorted(set(e))))] = (
        4 / 255,
    )
    steps: Count = 10
    images: Count | None = None


class FusionSettings(Settings):
    rounds: Distinct[Count] = (1, 3, 10)
    methods: Distinct[Name] | None = None
    precision: Precision = "mixed"


class Experiment(Settings):
    data: DataSettings
    model: ModelSettings = ModelSettings()
    training: TrainingSettings
    gpus: Count = 1
    style: StyleSettings = StyleSettings()
    methods: dict[Name, Method]
    fgsm: FgsmSettings = FgsmSettings()
    pgd: PgdSettings = PgdSettings()
    fusion: FusionSettings = FusionSettings()
    styled_tests: dict[Name, Annotated[tuple[BankSettings, ...], Field(min_length=1)]] = {}
    unseen_styles: Whole = 100

    @property
    def all_styled_tests(self) -> dict[str, tuple[BankSettings, ...]]:
        """With `unseen`: out-of-data styles that follow all those which a method trains with."""
        if not self.unseen_styles:
            return self.styled_tests
        banks = [bank for bank in map(self.bank_of, self.methods) if bank.source == "out_of_data"]
        after = max((bank.after + bank.size for bank in banks), default=0)
        unseen = BankSettings(size=self.unseen_styles, source="out_of_data", after=after)
        return {UNSEEN: (unseen,)} | self.styled_tests

    def bank_of(self, method: str) -> BankSettings:
        """The styles that a method trains with, which are also those of its fusion inference."""
        stda = self.methods[method].stda
        return (stda and stda.bank) or self.style.bank

    def _banks(self) -> Iterator[tuple[str, BankSettings]]:
        yield "style.bank", self.style.bank
        for name, method in self.methods.items():
            if method.stda and method.stda.bank:
                yield f"methods.{name}.stda.bank", method.stda.bank
        for name, banks in self.styled_tests.items():
            yield from ((f"styled_tests.{name}", bank) for bank in banks)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if unknown := [name for name in self.fusion.methods or () if name not in self.methods]:
            raise ValueError(f"fusion.methods: {', '.join(unknown)} is not among `methods`")
        for key, bank in self._banks():
            plain = BASELINE in self.methods and not self.methods[BASELINE].stda
            if bank.choice != "random" and not plain:
                raise ValueError(f"{key}.choice: losses need a method `{BASELINE}` without stda")
        if self.data.name == "imagenet" and not self.training.phases:
            raise ValueError(f"training.phases: {self.data.name} needs them, to size its crops")
        if self.training.phases and self.style.stylizer == "distilled":
            raise ValueError(
                "style.stylizer: the distilled one is not taught training.phases' crops"
            )
        return self

    @model_validator(mode="after")
    def _methods_can_run(self) -> Self:
        for name, method in self.methods.items():
            uses_stages = any(part.uses_stages for part in method.parts.values())
            if uses_stages and self.model.name.startswith(TIMM):
                raise ValueError(f"methods.{name}: it needs stages, which timm networks lack")
            if method.stda and method.stda.offline and self.data.streamed:
                raise ValueError(f"methods.{name}.stda.offline: {self.data.title} is streamed")
            crops = [phase.crop for phase in (self.training.phases or {}).values()]
            if method.puzzlemix and any(crop % 16 for crop in crops):
                raise ValueError(f"methods.{name}.puzzlemix: it needs crops in multiples of 16")
            same_class = method.stda and method.stda.styles == "same_class"
            if same_class and not self.has_every_class(self.bank_of(name)):
                raise ValueError(f"methods.{name}.stda.styles: its bank lacks some classes")
        return self

    @model_validator(mode="after")
    def _names_mean_what_they_say(self, info: ValidationInfo) -> Self:
        """A name alone adds nothing, so `mixup: {}` would be the baseline in disguise."""
        plain = [name for name, method in self.methods.items() if not method.parts]
        for name in (name for name in plain if name != BASELINE and info.context != SAVED):
            letters = re.sub("[^a-z]", "", name.casefold())
            meant = [part for part in PARTS if part.replace("_", "") in letters]
            if meant or BASELINE in plain or name.endswith(".py"):
                part = max(meant, key=len, default=name if name.endswith(".py") else "<part>")
                raise ValueError(
                    f"methods.{name}: it has no part, so it would train the plain baseline under "
                    f"this name. Write `{name}: {{{part}: {{}}}}`"
                )
        return self

    def has_every_class(self, bank: BankSettings) -> bool:
        spread = bank.source == "in_data" and bank.per_class and not bank.after
        return spread and bank.size >= self.data.extent.classes

    @model_validator(mode="after")
    def _fits_the_data(self) -> Self:
        data, whole = self.data, self.data.whole
        limits: list[tuple[str, int | None, int]]
        limits = [("training.crop_padding", self.training.crop_padding, whole.side)]
        if not data.folder:
            limits.append(("data.train_per_class", data.train_per_class, whole.train_per_class))
            limits.append(("data.test_per_class", data.test_per_class, whole.test_per_class))
        for key, bank in self._banks():
            if bank.source == "in_data":
                limits.append((f"{key}.size", bank.size, data.extent.train - bank.after))
        for name, method in self.methods.items():
            if method.cutout:
                limits.append((f"methods.{name}.cutout.size", method.cutout.size, whole.side))
            if method.gridmix:
                limits.append((f"methods.{name}.gridmix.grid", method.gridmix.grid, whole.side))
        for key, asked, most in limits:
            if asked and asked > most:
                raise ValueError(f"{key}: {asked} is too large; this data allows at most {most}")
        return self
