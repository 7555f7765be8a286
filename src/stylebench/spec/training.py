"""Settings of the classifier and of its training."""

from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from stylebench.spec.base import Count, NonNegative, Positive, Precision, Settings, Share, Whole

TIMM = "timm/"

# "auto" is the fast path on a GPU, as far as it pays; true compiles anywhere; false is eager.
Compile = bool | Literal["auto"]


class Network(NamedTuple):
    family: str
    width: int  # channels of the first stage
    blocks: int  # in each stage; ResNet-50's 3, 4, 6 and 3 count as 4


NETWORKS = {
    "convnet": Network("convnet", 16, 1),
    "quicknet": Network("quicknet", 32, 1),
    "pyramidnet200": Network("pyramidnet", 16, 22),
    "wrn28-4": Network("wide_resnet", 64, 4),
    "wrn28-10": Network("wide_resnet", 160, 4),
    "resnet50": Network("resnet", 64, 4),
}


def _known_network(name: str) -> str:
    if name not in NETWORKS and not name.startswith(TIMM):
        raise ValueError(f"Input should be one of {', '.join(NETWORKS)}, or {TIMM}<its name there>")
    return name


def _in_order(points: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if any(later[0] <= earlier[0] for earlier, later in pairwise(points)):
        raise ValueError("Each pair should come later in the training than the one before it")
    return points


# Pairs of a share of the training, such as 150/300, and a value; so they suit any length.
Points = Annotated[tuple[tuple[Share, Positive], ...], AfterValidator(_in_order)]


class ModelSettings(Settings):
    name: Annotated[str, AfterValidator(_known_network)] = "convnet"
    width: Count | None = None
    blocks: Count | None = None
    stem: Literal["imagenet", "stl", "cifar"] | None = None
    zero_residuals: bool = False
    init: Literal["he", "pytorch"] | None = None
    mean: tuple[Share, Share, Share] | None = None
    std: tuple[Positive, Positive, Positive] | None = None

    @property
    def module(self) -> str:
        family = NETWORKS[self.name].family if self.name in NETWORKS else "from_timm"
        return f"stylebench.models.{family}"

    @property
    def size(self) -> tuple[int, int]:
        """The width, and the blocks a stage."""
        return self.width or NETWORKS[self.name].width, self.blocks or NETWORKS[self.name].blocks

    @property
    def stated(self) -> dict[str, Any]:
        """For a step's name and a classifier's file, which have `init` only where it is given."""
        return self.model_dump(exclude=None if self.init else {"init"})

    @model_validator(mode="after")
    def _suits_the_network(self) -> Self:
        keys = ("width", "blocks", "stem", "zero_residuals", "init")
        given = {key for key in keys if getattr(self, key)}
        own = {"convnet": {"width"}, "quicknet": {"width", "blocks"}, "resnet50": given}
        allowed = own.get(self.name, {"width", "blocks", "init"})
        if unused := given - (allowed if self.name in NETWORKS else set()):
            raise ValueError(f"{self.name} has no setting {', '.join(sorted(unused))}")
        return self


class Phase(Settings):
    """A stretch of epochs with random resized crops of one size."""

    until: Share
    stored: Literal[160, 352] = 352
    # At 16 px ResNet-50 strides over a 1 x 1 map, whose bfloat16 gradient torch's CPU gets wrong.
    crop: Annotated[Count, Field(gt=16)]
    batch_size: Count
    least_area: Annotated[Share, Field(gt=0)] = 0.08
    rates: Points = ()


class TrainingSettings(Settings):
    epochs: Count
    batch_size: Count = 64
    optimiser: Literal["sgd", "adam"] = "sgd"
    learning_rate: Positive = 0.1
    warmup: Annotated[Share, Field(lt=1)] = 0.1
    steps: Points | None = None
    phases: dict[str, Phase] | None = None
    momentum: Annotated[Share, Field(lt=1)] = 0.9
    nesterov: bool = True
    weight_decay: NonNegative = 5e-4
    decay_batch_norm: bool = True
    crop_padding: Whole = 4
    flip: bool = True
    precision: Precision = "mixed"
    compile: Compile = "auto"

    @model_validator(mode="after")
    def _phases_cover_the_training(self) -> Self:
        if self.phases and max(phase.until for phase in self.phases.values()) < 1:
            raise ValueError("phases: the last one needs `until: 1`")
        return self
