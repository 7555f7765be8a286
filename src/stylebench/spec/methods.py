"""Settings of each transform and objective. The defaults are the papers' values."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from stylebench.spec.base import Count, NonNegative, Positive, Settings, Share, Whole, expanded
from stylebench.spec.plugins import BUNDLED, Plugin
from stylebench.spec.style import BankSettings


class TransformSettings(Settings):
    # The steps, besides the data, whose results the transform reads.
    needs: ClassVar[tuple[str, ...]] = ()

    is_objective: ClassVar[bool] = False
    uses_stages: ClassVar[bool] = False

    p: Share = 1.0

    @property
    def arguments(self) -> dict[str, Any]:
        """A bank is a step of its own."""
        return self.model_dump(exclude={"bank"})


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

    is_objective = True


class ManifoldMixupSettings(ObjectiveSettings):
    uses_stages = True

    alpha: Positive = 1.0


class AugMixSettings(ObjectiveSettings):
    severity: Annotated[Count, Field(le=10)] = 3
    consistency_weight: NonNegative = 12.0


class GridMixSettings(ObjectiveSettings):
    uses_stages = True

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


Part = TransformSettings | Plugin


class Method(Settings):
    """Transforms, which run in the order of these fields, and at most one objective."""

    stda: StdaSettings | None = None
    # By file name. In a study file they stand among the other parts.
    plugins: dict[str, Plugin] = {}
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
    def _names_and_files(cls, value: Any) -> Any:
        """`mixup:` with nothing after it asks for Mixup; it must not read as "no Mixup"."""
        if not isinstance(value, dict):
            return {} if value is None else value
        parts: dict[str, Any] = {
            name: {} if given is None else given for name, given in value.items()
        }
        for key in [key for key in parts if key in BUNDLED or str(key).endswith(".py")]:
            file = BUNDLED.get(key) or expanded(key)
            if file.name in parts.setdefault("plugins", {}):
                raise ValueError(f"Two of its files are called {file.name}: rename one")
            parts["plugins"][file.name] = Plugin.read(file, parts.pop(key))
        return parts

    @model_validator(mode="after")
    def _one_objective(self) -> Self:
        if len(self.objectives) > 1:
            raise ValueError(f"{' and '.join(self.objectives)} each replace the loss: choose one")
        return self

    @property
    def parts(self) -> dict[str, Part]:
        parts: dict[str, Part] = {}
        for name, settings in self:
            parts |= settings if name == "plugins" else {name: settings} if settings else {}
        return parts

    @property
    def objectives(self) -> dict[str, Part]:
        return {name: s for name, s in self.parts.items() if s.is_objective}

    @property
    def has_own_objective(self) -> bool:
        return any(p.is_objective and p.file not in BUNDLED.values() for p in self.plugins.values())

    @property
    def transforms(self) -> dict[str, Part]:
        return {name: s for name, s in self.parts.items() if name not in self.objectives}

    @property
    def needs(self) -> list[str]:
        return sorted({kind for settings in self.parts.values() for kind in settings.needs})


PARTS = [name for name in [*Method.model_fields, *BUNDLED] if name != "plugins"]
