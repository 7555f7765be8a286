"""An experiment: a recipe and its evaluations, checked against each other and against the data."""

import re
from collections.abc import Iterator
from typing import Self

from pydantic import ValidationInfo, model_validator

from stylebench.spec.base import SAVED
from stylebench.spec.evaluations import Evaluations
from stylebench.spec.parts import BUILT_IN, Part
from stylebench.spec.recipe import BASELINE
from stylebench.spec.style import BankSettings


class Experiment(Evaluations):
    @property
    def eagerly(self) -> Self:
        """The same without the fast path. Its steps have the same names, and other prices."""
        training = self.training.model_copy(update={"compile": False})
        return self.model_copy(update={"training": training})

    def _parts(self) -> Iterator[tuple[str, str, Part]]:
        """Each part's dotted key, its method's name, and the part at each point of its grid."""
        for name, method in self.methods.items():
            for point in self.points_of(name) or [{}]:
                parts = method.at(point).parts
                yield from ((f"methods.{name}.{key}", name, part) for key, part in parts.items())

    def _banks(self) -> Iterator[tuple[str, BankSettings]]:
        if "bank" in self.style_files:
            yield "style.bank", self.style.bank
        yield from ((f"{key}.bank", part.bank) for key, _, part in self._parts() if part.bank)
        for name, banks in self.styled_tests.items():
            yield from ((f"styled_tests.{name}", bank) for bank in banks)

    @model_validator(mode="after")
    def _evaluates_what_exists(self) -> Self:
        offered = [name for name, one in self.evaluations().items() if one.tables]
        if unknown := [name for name in self.evaluate or () if name not in offered]:
            raise ValueError(f"evaluate: `{unknown[0]}` is not one of {', '.join(offered)}")
        return self

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if unknown := [name for name in self.fusion.methods or () if name not in self.methods]:
            raise ValueError(f"fusion.methods: {', '.join(unknown)} is not among `methods`")
        for key, bank in self._banks():
            plain = BASELINE in self.methods and "bank" not in self.methods[BASELINE].needs
            if bank.choice != "random" and not plain:
                raise ValueError(f"{key}.choice: losses need a method `{BASELINE}` with no bank")
        if self.data.name == "imagenet" and not self.training.phases:
            raise ValueError(f"training.phases: {self.data.name} needs them, to size its crops")
        for key in ("phases", "least_area"):
            if getattr(self.training, key) and self.style.stylizer == "distilled":
                raise ValueError(
                    f"style.stylizer: the distilled one is not taught the crops of training.{key}"
                )
        return self

    @model_validator(mode="after")
    def _methods_can_run(self) -> Self:
        crops = [phase.crop for phase in (self.training.phases or {}).values()]
        for key, name, part in self._parts():
            if part.offline and self.data.streamed:
                raise ValueError(f"{key}.offline: {self.data.title} is streamed")
            if part.name == "stda" and part.arguments["keep_originals"] and not part.offline:
                raise ValueError(f"{key}.keep_originals: it needs `offline: true`")
            is_standardised = not part.file and part.arguments.get("standardised")
            if is_standardised and self.style.stylizer == "distilled":
                raise ValueError(f"{key}.standardised: the distilled stylizer takes only [0, 1]")
            if any(crop % part.side_multiple for crop in crops):
                raise ValueError(f"{key}: it needs crops in multiples of {part.side_multiple}")
            by_class = "bank" in part.needs and part.arguments.get("styles") == "same_class"
            if by_class and not self.has_every_class(self.bank_of(name)):
                raise ValueError(f"{key}.styles: its bank lacks some classes")
        return self

    @model_validator(mode="after")
    def _names_mean_what_they_say(self, info: ValidationInfo) -> Self:
        """Refuses a method without parts: `mixup: {}` would be the baseline in disguise."""
        plain = [name for name, method in self.methods.items() if not method.parts]
        for name in (name for name in plain if name != BASELINE and info.context != SAVED):
            letters = re.sub("[^a-z]", "", name.casefold())
            meant = [part for part in BUILT_IN if part.replace("_", "") in letters]
            if meant or BASELINE in plain or name.endswith(".py"):
                part = max(meant, key=len, default=name if name.endswith(".py") else "<part>")
                raise ValueError(
                    f"methods.{name}: it has no part, so it would train the plain baseline under "
                    f"this name. Write `{name}: {{{part}: {{}}}}`"
                )
        return self

    @model_validator(mode="after")
    def _fits_the_data(self, info: ValidationInfo) -> Self:
        data, whole = self.data, self.data.whole
        limits: list[tuple[str, int | None, int]]
        limits = [("training.crop_padding", self.training.crop_padding, whole.side)]
        if not data.folder:
            limits.append(("data.train_per_class", data.train_per_class, whole.train_per_class))
            limits.append(("data.test_per_class", data.test_per_class, whole.test_per_class))
        for key, bank in self._banks():
            if bank.source == "in_data":
                # The default size takes what there is. A saved plan can't tell it from a given one.
                is_given = "size" in bank.model_fields_set and info.context != SAVED
                limits.append(
                    (f"{key}.size", bank.size if is_given else 1, data.extent.train - bank.after)
                )
        for key, _, part in self._parts():
            limits += [(f"{key}.{name}", size, whole.side) for name, size in part.lengths.items()]
        for key, asked, most in limits:
            if asked and asked > most:
                raise ValueError(f"{key}: {asked} is too large; this data allows at most {most}")
        return self
