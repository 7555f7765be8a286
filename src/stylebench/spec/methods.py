"""Settings of each transform. The defaults are the papers' values for CIFAR-100 and STL-10."""

from typing import Any, ClassVar

from pydantic import model_validator

from stylebench.spec.base import Count, Positive, Settings, Share


class TransformSettings(Settings):
    # The steps, besides the data, whose results the transform reads.
    needs: ClassVar[tuple[str, ...]] = ()

    p: Share = 1.0


class CutoutSettings(TransformSettings):
    size: Count = 16


class MixupSettings(TransformSettings):
    alpha: Positive = 1.0


class CutMixSettings(TransformSettings):
    p: Share = 0.5
    alpha: Positive = 1.0


class StyleMixSettings(TransformSettings):
    needs = ("encoder", "decoder")

    p: Share = 0.2
    alpha: Positive = 0.5
    r: Share = 0.7


class StyleCutSettings(CutMixSettings):
    needs: ClassVar[tuple[str, ...]] = ("encoder", "decoder")

    r: Share = 0.7


class StyleCutMixSettings(StyleCutSettings):
    gamma: Share | None = None
    gamma_alpha: Positive = 0.8


class StyleCutMixAutoSettings(StyleCutSettings):
    needs = ("encoder", "decoder", "distances")

    delta: Positive = 3.0


class StdaSettings(TransformSettings):
    needs = ("encoder", "decoder", "bank")

    p: Share = 0.3


class Method(Settings):
    """The transforms of one method. They run in the order of these fields, as in STDA-inf."""

    stda: StdaSettings | None = None
    cutout: CutoutSettings | None = None
    mixup: MixupSettings | None = None
    cutmix: CutMixSettings | None = None
    stylemix: StyleMixSettings | None = None
    stylecutmix: StyleCutMixSettings | None = None
    stylecutmix_auto: StyleCutMixAutoSettings | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_names_mean_defaults(cls, value: Any) -> Any:
        """`mixup:` with nothing after it asks for Mixup; it must not read as "no Mixup"."""
        if isinstance(value, dict):
            return {name: {} if given is None else given for name, given in value.items()}
        return {} if value is None else value

    @property
    def transforms(self) -> dict[str, TransformSettings]:
        return {name: settings for name, settings in self if settings is not None}
