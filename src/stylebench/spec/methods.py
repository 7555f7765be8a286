"""Settings of each transform and objective. The defaults are the papers' values."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from stylebench.spec.base import Count, NonNegative, Positive, Settings, Share, Whole
from stylebench.spec.style import BankSettings


class TransformSettings(Settings):
    # The steps, besides the data, whose results the transform reads.
    needs: ClassVar[tuple[str, ...]] = ()

    p: Share = 1.0


class RandAugmentSettings(TransformSettings):
    operations: Count = 1
    magnitude: Annotated[Whole, Field(le=30)] = 2


class CutoutSettings(TransformSettings):
    size: Count = 16


class MixupSettings(TransformSettings):
    alpha: Positive = 1.0


class CutMixSettings(TransformSettings):
    p: Share = 0.5
    alpha: Positive = 1.0


class StyleMixSettings(TransformSettings):
    needs = ("stylizer",)

    p: Share = 0.2
    alpha: Positive = 0.5
    r: Share = 0.7


class StyleCutSettings(CutMixSettings):
    needs: ClassVar[tuple[str, ...]] = ("stylizer",)

    r: Share = 0.7


class StyleCutMixSettings(StyleCutSettings):
    gamma: Share | None = None
    gamma_alpha: Positive = 0.8


class StyleCutMixAutoSettings(StyleCutSettings):
    needs = ("stylizer", "distances")

    delta: Positive = 3.0


class StdaSettings(TransformSettings):
    needs = ("stylizer", "bank")

    p: Share = 0.3
    bank: BankSettings | None = None
    styles: Literal["any_class", "same_class"] = "any_class"
    offline: bool = False


class ObjectiveSettings(TransformSettings):
    """An objective takes the place of the plain cross-entropy."""


class ManifoldMixupSettings(ObjectiveSettings):
    alpha: Positive = 1.0


class AugMixSettings(ObjectiveSettings):
    severity: Annotated[Count, Field(le=10)] = 3
    consistency_weight: NonNegative = 12.0


class GridMixSettings(ObjectiveSettings):
    grid: Count = 4
    alpha: Positive = 1.0
    cell_weight: NonNegative = 0.15


class PuzzleMixSettings(ObjectiveSettings):
    alpha: Positive = 1.0
    beta: NonNegative = 1.2
    gamma: Share = 0.5
    eta: NonNegative = 0.2
    distance_weight: NonNegative = 0.8
    clean_weight: NonNegative = 0.0
    patch: Count | Literal["cell"] = 4
    loss: Literal["cross_entropy", "binary"] = "cross_entropy"


class Method(Settings):
    """Transforms, which run in the order of these fields, and at most one objective."""

    stda: StdaSettings | None = None
    randaugment: RandAugmentSettings | None = None
    cutout: CutoutSettings | None = None
    mixup: MixupSettings | None = None
    cutmix: CutMixSettings | None = None
    stylemix: StyleMixSettings | None = None
    stylecutmix: StyleCutMixSettings | None = None
    stylecutmix_auto: StyleCutMixAutoSettings | None = None
    manifold_mixup: ManifoldMixupSettings | None = None
    augmix: AugMixSettings | None = None
    gridmix: GridMixSettings | None = None
    puzzlemix: PuzzleMixSettings | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_names_mean_defaults(cls, value: Any) -> Any:
        """`mixup:` with nothing after it asks for Mixup; it must not read as "no Mixup"."""
        if isinstance(value, dict):
            return {name: {} if given is None else given for name, given in value.items()}
        return {} if value is None else value

    @model_validator(mode="after")
    def _one_objective(self) -> Self:
        if len(self.objectives) > 1:
            raise ValueError(f"{' and '.join(self.objectives)} each replace the loss: choose one")
        return self

    @property
    def parts(self) -> dict[str, TransformSettings]:
        return {name: settings for name, settings in self if settings is not None}

    @property
    def objectives(self) -> dict[str, TransformSettings]:
        return {name: s for name, s in self.parts.items() if isinstance(s, ObjectiveSettings)}

    @property
    def transforms(self) -> dict[str, TransformSettings]:
        return {name: s for name, s in self.parts.items() if name not in self.objectives}

    @property
    def needs(self) -> list[str]:
        return sorted({kind for settings in self.parts.values() for kind in settings.needs})
