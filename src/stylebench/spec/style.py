"""Settings of the style network and of what is derived from it."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, ValidationInfo, model_validator
from safetensors import SafetensorError, safe_open

from stylebench.sources.catalogue import EXTENTS
from stylebench.spec.base import (
    SAVED,
    Count,
    NonNegative,
    Positive,
    Precision,
    Settings,
    Share,
    Side,
    UserPath,
    Whole,
    expanded,
)
from stylebench.spec.data import PICTURE_SETS

Architecture = Literal["vgg16", "vgg19"]
Depth = Literal["relu1_1", "relu2_1", "relu3_1", "relu4_1"]
DEPTHS: tuple[Depth, ...] = get_args(Depth)
# The value of `weights` that chooses the package's own stylizer.
SHIPPED = Path("shipped")
SHIPPED_FILE = Path(__file__).parents[1] / "style" / "stl10-vgg16-relu4_1.safetensors"
SHIPPED_LAYERS = {"architecture": "vgg16", "depth": "relu4_1"}


class EncoderSettings(Settings):
    #: `vgg19`, or `vgg16`, which the reduced studies use.
    architecture: Architecture = "vgg19"
    #: A local file in place of `timm/<architecture>.tv_in1k`: timm's `model.safetensors` or
    #: torchvision's `.pth`. Default: downloaded from Hugging Face.
    weights: UserPath | None = None
    #: Training images on which the encoder is normalised.
    calibration_images: Count = 500


class DecoderSettings(Settings):
    #: Adam steps of the decoder's pretraining.
    steps: Count = 1000
    #: The pretraining's batch size.
    batch_size: Count = 16
    #: Train on random resized crops of this side.
    crop: Side | None = None
    #: The pretraining's initial learning rate.
    learning_rate: Positive = 1e-3
    #: The rate is divided by 1 + this x step.
    learning_rate_decay: NonNegative = 2e-3
    #: The weight of the content loss: the error of the output's features against the AdaIN target.
    content_weight: NonNegative = 1.0
    #: The weight of the style loss: the error in channel means and standard deviations, at each of
    #: `relu1_1`, `relu2_1` and so on up to `depth`.
    style_weight: NonNegative = 2.0
    #: The weight of the pixel reconstruction loss on self-paired images.
    pixel_weight: NonNegative = 300.0
    #: The fraction of each batch that keeps its own style, so that the decoder should reconstruct
    #: it.
    self_paired: Share = 0.5


class StudentSettings(Settings):
    #: The distilled stylizer's channels.
    width: Count = 32
    #: AdamW steps of the distillation.
    steps: Count = 6000
    #: The distillation's batch size.
    batch_size: Annotated[Count, Field(ge=3)] = 32
    #: The student's training steps for each new batch of targets from the exact stylizer.
    reuse: Count = 4
    #: The distillation's learning rate.
    learning_rate: Positive = 4e-3
    #: The lowest PSNR against the exact stylizer, in dB, that is accepted.
    least_db: NonNegative = 20.0


class AdainFiles(Settings):
    """The published `vgg_normalised.pth` and `decoder.pth`."""

    #: The published `vgg_normalised.pth`, in place of our encoder. It implies VGG-19 at `relu4_1`.
    #: Default: none.
    encoder: UserPath
    #: The published `decoder.pth`. Give both files or neither. Default: none.
    decoder: UserPath


class DistanceSettings(Settings):
    #: Class distances are rescaled to this median, which gives `delta` its meaning. The default is
    #: the median of the StyleMix authors' CIFAR-100 matrix.
    median: Positive = 0.856
    #: The encoder's precision for the class statistics: `float32` or `mixed`.
    precision: Precision = "float32"
    #: Take the class statistics of images standardised by `model.mean` and `model.std`, as
    #: StyleMix's authors do.
    standardised: bool = False
    #: [A matrix of class distances](#class-distances), used as it is. The other `distances` keys
    #: then have no effect.
    file: UserPath | None = None


class BankSettings(Settings):
    #: The number of images. Default: 100, or for an in-data bank all if there are fewer.
    size: Count = 100
    #: `in_data` for training images, or `out_of_data` for the pictures of `style.out_of_data`.
    source: Literal["in_data", "out_of_data"] = "in_data"
    #: `min_loss` or `max_loss` takes the images with the lowest or highest loss under that seed's
    #: trained `baseline`.
    choice: Literal["random", "min_loss", "max_loss"] = "random"
    #: Spread evenly over the classes.
    per_class: bool = True
    #: Skip this many images first. A bank with `after: 100` shares no image with the same bank of
    #: `size: 100`.
    after: Whole = 0

    @model_validator(mode="after")
    def _losses_need_labels(self) -> Self:
        if self.source == "out_of_data" and self.choice != "random":
            raise ValueError("Out-of-data styles have no label and so no loss: choose `random`")
        return self


def _details_of(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("stylebench", "{}"))
    except (OSError, SafetensorError, ValueError) as error:
        raise ValueError(f"weights: {path} can't be read ({error})") from None
    if header.get("kind") != "stylizer":
        raise ValueError(
            f"weights: {path} is no stylizer. A study leaves one in results/<name>/style/"
        )
    details: dict[str, Any] = header["details"]
    return details


class StyleSettings(Settings):
    encoder: EncoderSettings = EncoderSettings()
    #: A local copy of the `model.safetensors` of `timm/resnet18.a1_in1k`, which [checks the
    #: decoder](methods.md#the-check-of-the-decoder). Setting it reruns nothing. Default: downloaded
    #: from Hugging Face.
    judge: UserPath | None = None
    #: Where AdaIN acts: `relu1_1`, `relu2_1`, `relu3_1` or `relu4_1`.
    depth: Depth = "relu2_1"
    #: Short side, 16 px or more, at which images are stylised and class statistics taken. Default:
    #: the data's.
    size: Side | None = None
    #: [The precision](../explanation/speed.md#precision) of the stylizer's convolutions: `mixed` or
    #: `float32`.
    precision: Precision = "mixed"
    #: Data sets or [picture sets](../how-to/papers.md#picture-sets) on which the encoder is
    #: normalised and the decoder trained. The first available set of the list is used. Default: the
    #: experiment's own.
    images: tuple[Literal[*EXTENTS, *PICTURE_SETS], ...] = ()  # type: ignore[valid-type]
    #: Picture sets for out-of-data banks. The first set of the list that is available and large
    #: enough is used.
    out_of_data: tuple[Literal[*PICTURE_SETS], ...] = ("paintings", "tiles")  # type: ignore[valid-type]
    decoder: DecoderSettings = DecoderSettings()
    #: `exact` or [`distilled`](methods.md#the-distilled-stylizer), for every style method and
    #: fusion.
    stylizer: Literal["exact", "distilled"] = "exact"
    student: StudentSettings = StudentSettings()
    adain: AdainFiles | None = None
    #: A trained stylizer in place of pretraining: [`shipped`](methods.md#the-shipped-stylizer), or
    #: a file such as a study's `style/stylizer.safetensors`. Its architecture and depth override
    #: `encoder.architecture` and `depth`, and captions name the file.
    weights: UserPath | None = None
    distances: DistanceSettings = DistanceSettings()
    #: The [bank](#banks) of STDA and fusion, for a method without one of its own. Default: 100
    #: training images.
    bank: BankSettings = BankSettings()

    @model_validator(mode="before")
    @classmethod
    def _the_published_network_brings_its_depth(cls, given: Any) -> Any:
        is_published = isinstance(given, dict) and given.get("adain")
        return {"depth": "relu4_1"} | given if is_published else given

    @model_validator(mode="before")
    @classmethod
    def _a_trained_stylizer_brings_its_layers(cls, given: Any, info: ValidationInfo) -> Any:
        """Takes architecture and depth from the `weights` file. A saved plan already has them."""
        if not isinstance(given, dict) or not given.get("weights") or info.context == SAVED:
            return given
        path = expanded(str(given["weights"]))
        details = SHIPPED_LAYERS if path == SHIPPED else _details_of(path)
        encoder = given.get("encoder", {})
        if isinstance(encoder, dict):
            encoder = encoder | {"architecture": details["architecture"]}
        return given | {"encoder": encoder, "depth": details["depth"]}

    @model_validator(mode="after")
    def _the_published_network_is_fixed(self) -> Self:
        if self.adain and self.weights:
            raise ValueError("`adain` and `weights` each give the whole stylizer: choose one")
        if self.adain and (self.encoder.architecture, self.depth) != ("vgg19", "relu4_1"):
            raise ValueError("The `adain` files need encoder.architecture vgg19 and depth relu4_1")
        return self
