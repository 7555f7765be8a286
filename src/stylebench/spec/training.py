"""Settings of the classifier and of its training."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from stylebench.spec.base import (
    Count,
    NonNegative,
    Positive,
    Precision,
    Settings,
    Share,
    UserPath,
    Whole,
    added_later,
    expanded,
)

TIMM = "timm/"

# "auto" is the fast path on a GPU, as far as it pays; true compiles anywhere; false is eager.
Compile = bool | Literal["auto"]


class Network(NamedTuple):
    family: str  # its module in `stylebench.models`
    width: int  # channels of the first stage
    blocks: int  # in each stage; ResNet-50's 3, 4, 6 and 3 count as 4
    settings: str  # the keys of `model` that it takes
    # For the estimates of cost: a forward pass at 32 px, which the tests count on the real layers,
    # the convolutions that one more block in every stage adds, and the weights.
    gflop: float
    convolutions: int
    parameters: float


NETWORKS = {
    "convnet": Network("convnet", 16, 1, "width", 0.015, 5, 7e4),
    "stridenet": Network("stridenet", 32, 1, "width", 0.0217, 7, 1.2e6),
    "quicknet": Network("quicknet", 32, 1, "width blocks", 0.0385, 7, 5e5),
    "pyramidnet200": Network("pyramidnet", 16, 22, "width blocks init", 9.04, 9, 26.8e6),
    "wrn28-4": Network("wide_resnet", 64, 4, "width blocks init variant", 1.69, 7, 5.9e6),
    "wrn28-10": Network("wide_resnet", 160, 4, "width blocks init variant", 10.49, 7, 36.5e6),
    "resnet50": Network(
        "resnet", 64, 4, "width blocks init stem zero_residuals head_std", 0.167, 13, 24e6
    ),
}
# For its cost, any other timm network, and a user's own, is taken for a ResNet-50.
TIMM_NETWORKS = {
    name: Network("from_timm", 64, 4, "pretrained weights", *size)
    for name, size in {
        "resnet18": (0.074, 5, 11e6),
        "resnet34": (0.15, 9, 21e6),
        "resnet50": (0.167, 13, 24e6),
        "resnet101": (0.318, 26, 43e6),
        "resnet152": (0.47, 39, 58e6),
        "convnext_tiny": (0.182, 14, 28e6),
        "efficientnet_b0": (0.0158, 20, 4e6),
    }.items()
}
OWN_NETWORK = NETWORKS["resnet50"]._replace(family="from_file", settings="arguments")
ADAMW_RATE = 1e-3


def _known_network(name: str) -> str:
    if name not in NETWORKS and not name.startswith(TIMM) and not name.endswith(".py"):
        known = ", ".join(NETWORKS)
        raise ValueError(f"Input should be one of {known}, {TIMM}<its name there>, or a .py file")
    return name


def _in_order(points: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if any(later[0] <= earlier[0] for earlier, later in pairwise(points)):
        raise ValueError("Each pair should come later in the training than the one before it")
    return points


# Pairs of a share of the training, such as 150/300, and a value; so they suit any length.
Points = Annotated[tuple[tuple[Share, Positive], ...], AfterValidator(_in_order)]


class ModelSettings(Settings):
    #: `convnet` (five convolutions), `quicknet` (a small residual network for CPUs), `stridenet`
    #: (seven convolutions, for CPUs and about 96 px), `pyramidnet200`, `wrn28-4`, `wrn28-10`,
    #: `resnet50`, `timm/<name>`, or [your own `.py` file](../how-to/extend.md#a-network).
    name: Annotated[str, AfterValidator(_known_network)] = "convnet"
    #: Channels of the first stage. Default: the network's: 16 for `convnet`, 32 for `quicknet` and
    #: `stridenet`.
    width: Count | None = None
    #: Blocks in each stage; `convnet` and `stridenet` don't take it. Default: the network's.
    blocks: Count | None = None
    #: ResNet-50's first layers: `imagenet` is 7x7 at stride 2 with a max-pool, `stl` omits the
    #: pool, and `cifar` is 3x3 at stride 1. Default: `imagenet`.
    stem: Literal["imagenet", "stl", "cifar"] | None = None
    #: Start the last batch-norm scale of each ResNet block at 0.
    zero_residuals: bool = False
    #: How the convolutions of ResNet-50, PyramidNet and the WRNs are initialised: `he` (He, by
    #: fan-out) or `pytorch` (PyTorch's default). Default: `he`.
    init: Literal["he", "pytorch"] | None = None
    #: Draw the weights of ResNet-50's linear layer from a normal distribution of this deviation.
    #: Default: PyTorch's default.
    head_std: Positive | None = None
    #: For the WRNs, `puzzlemix` is the network of Puzzle Mix's code: convolutions have biases, a
    #: block strides in its second convolution, a projection takes the block's input unactivated,
    #: and the last batch norm has momentum 0.9.
    variant: Literal["puzzlemix"] | None = None
    #: The mean for input normalisation: three values on the [0, 1] scale. Default: the pretrained
    #: weights', or else the training images'.
    mean: tuple[Share, Share, Share] | None = None
    #: The standard deviation for input normalisation. Default: as for `mean`.
    std: tuple[Positive, Positive, Positive] | None = None
    #: `false` trains a timm name with a weights tag from scratch. Default: by the name.
    pretrained: bool | None = None
    #: A local `.safetensors` or `.pth` file of the timm network's pretrained weights. Default:
    #: downloaded from Hugging Face.
    weights: UserPath | None = None
    #: Keyword arguments for the `network` of your own file.
    arguments: dict[str, JsonValue] = {}

    @property
    def file(self) -> Path | None:
        """That of a user's own network."""
        return expanded(self.name) if self.name.endswith(".py") else None

    @property
    def is_pretrained(self) -> bool:
        """Whether it is fine-tuned: from a file, or by a weights tag as in `resnet18.a1_in1k`."""
        has_tag = self.name.startswith(TIMM) and "." in self.name and not self.file
        return self.pretrained is not False and (has_tag or bool(self.weights))

    @property
    def network(self) -> Network:
        if self.file:
            return OWN_NETWORK
        architecture = self.name.removeprefix(TIMM).partition(".")[0]
        return NETWORKS.get(self.name) or TIMM_NETWORKS.get(architecture, TIMM_NETWORKS["resnet50"])

    @property
    def module(self) -> str:
        return f"stylebench.models.{self.network.family}"

    @property
    def size(self) -> tuple[int, int]:
        """The width, and the blocks a stage."""
        return self.width or self.network.width, self.blocks or self.network.blocks

    @property
    def resolved(self) -> dict[str, Any]:
        """The settings that build its layers, with the width and blocks that it then has."""
        size = dict(zip(("width", "blocks"), self.size, strict=True))
        if self.name == "resnet50" and not self.blocks:  # its own stages differ in length
            del size["blocks"]
        taken = {key: value for key, value in size.items() if key in self.network.settings.split()}
        # Not `exclude_defaults`, under which a changed default would rename no run.
        fields = type(self).model_fields
        given = self.model_dump(exclude={"pretrained", "weights"})
        in_force = {key: value for key, value in given.items() if value or fields[key].default}
        return in_force | taken

    @model_validator(mode="after")
    def _suits_the_network(self) -> Self:
        given = self.model_dump(exclude_defaults=True, exclude={"name", "mean", "std"})
        if self.pretrained is False:  # which suits any network
            del given["pretrained"]
        if unused := given.keys() - self.network.settings.split():
            raise ValueError(f"{self.name} has no setting {', '.join(sorted(unused))}")
        if self.pretrained and not self.is_pretrained:
            raise ValueError("`pretrained` needs a weights tag, as in timm/resnet18.a1_in1k")
        return self


class Phase(Settings):
    """A stretch of epochs with random resized crops of one size."""

    #: The fraction of the training at which the phase ends; the last has 1.
    until: Share
    #: The short side of the resized ImageNet images to crop from: 352 or 160.
    stored: Literal[160, 352] = 352
    # At 16 px ResNet-50 strides over a 1 x 1 map, whose bfloat16 gradient torch's CPU gets wrong.
    #: The crop's side, above 16 px.
    crop: Annotated[Count, Field(gt=16)]
    #: The phase's batch size.
    batch_size: Count
    #: The smallest fraction of the image's area that a crop covers.
    least_area: Annotated[Share, Field(gt=0)] = 0.08
    #: `[fraction of the training, learning rate]` pairs, between which the rate is interpolated
    #: linearly. Default: the training's schedule.
    rates: Points = ()


class TrainingSettings(Settings):
    #: Passes over the training images.
    epochs: Count
    #: Draw each epoch's images with replacement, every class with the same chance. An epoch keeps
    #: its length.
    balanced_sampling: bool = added_later(False)
    #: The total over all GPUs. A batch-norm layer that would see only one value per channel uses
    #: its running statistics.
    batch_size: Count = 64
    #: Leave out an epoch's smaller last batch, unless it is the only one.
    drop_last: bool = False
    #: `sgd`, `adam` or `adamw`.
    optimiser: Literal["sgd", "adam", "adamw"] = "sgd"
    #: The peak rate, reached by a linear warm-up and followed by a cosine decay to 0. Default: 0.1;
    #: 1e-3 with `adamw`.
    learning_rate: Positive = 0.1
    #: The fraction of the training spent on the warm-up.
    warmup: Annotated[Share, Field(lt=1)] = 0.1
    #: Step decay in place of the cosine, as `[fraction of the training, factor]` pairs. `[[150/300,
    #: 0.1]]` multiplies the rate by 0.1 halfway.
    steps: Points | None = None
    #: A mapping from names to [phases](#phases): spans of epochs with their own size of random
    #: resized crop. ImageNet needs phases.
    phases: dict[str, Phase] | None = None
    #: SGD's momentum, or the first beta of Adam and AdamW.
    momentum: Annotated[Share, Field(lt=1)] = 0.9
    #: Whether SGD uses Nesterov momentum.
    nesterov: bool = True
    #: The optimiser's weight decay.
    weight_decay: NonNegative = 5e-4
    #: Whether weight decay applies to batch-norm parameters too.
    decay_batch_norm: bool = True
    #: The share of each target that is spread over all classes, for every objective.
    label_smoothing: Annotated[Share, Field(lt=1)] = added_later(0)
    #: The per-step decay of an exponential moving average of the weights and batch-norm statistics,
    #: such as 0.99; 0 for none. The average is what is tested and stored. It is bias-corrected, so
    #: it suits short trainings.
    weight_averaging: Annotated[Share, Field(lt=1)] = added_later(0)
    #: Random crop from the zero-padded image; 0 for none.
    crop_padding: Whole = 4
    #: Random resized crops of at least this fraction of the image, in place of `crop_padding`'s.
    least_area: Annotated[Share, Field(gt=0)] | None = added_later(None)
    #: Random horizontal flip.
    flip: bool = True
    #: [`mixed` or `float32`](../explanation/speed.md#precision).
    precision: Precision = "mixed"
    #: `auto` is [the fast path](../explanation/speed.md#the-fast-path) on a GPU; `true` compiles on
    #: any device, and `false` runs eagerly.
    compile: Compile = "auto"

    @property
    def resolved(self) -> dict[str, Any]:
        """All that a run is told."""
        return self.model_dump(exclude={"compile"})

    @model_validator(mode="before")
    @classmethod
    def _adamw_brings_its_rate(cls, given: Any) -> Any:
        is_adamw = isinstance(given, dict) and given.get("optimiser") == "adamw"
        return {"learning_rate": ADAMW_RATE} | given if is_adamw else given

    @model_validator(mode="after")
    def _phases_cover_the_training(self) -> Self:
        if self.phases and max(phase.until for phase in self.phases.values()) < 1:
            raise ValueError("phases: the last one needs `until: 1`")
        if self.phases and self.least_area:
            raise ValueError("least_area: each of the `phases` has its own")
        return self
