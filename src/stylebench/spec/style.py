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
    architecture: Architecture = "vgg19"
    weights: UserPath | None = None
    calibration_images: Count = 500


class DecoderSettings(Settings):
    steps: Count = 1000
    batch_size: Count = 16
    crop: Side | None = None
    learning_rate: Positive = 1e-3
    learning_rate_decay: NonNegative = 2e-3
    content_weight: NonNegative = 1.0
    style_weight: NonNegative = 2.0
    pixel_weight: NonNegative = 300.0
    self_paired: Share = 0.5


class StudentSettings(Settings):
    width: Count = 32
    steps: Count = 6000
    batch_size: Annotated[Count, Field(ge=3)] = 32
    reuse: Count = 4
    learning_rate: Positive = 4e-3
    least_db: NonNegative = 20.0


class AdainFiles(Settings):
    """The published `vgg_normalised.pth` and `decoder.pth`."""

    encoder: UserPath
    decoder: UserPath


class DistanceSettings(Settings):
    # The median of the StyleMix authors' CIFAR-100 matrix, the scale that their delta belongs to.
    median: Positive = 0.856
    precision: Precision = "float32"
    standardised: bool = False
    file: UserPath | None = None


class BankSettings(Settings):
    size: Count = 100
    source: Literal["in_data", "out_of_data"] = "in_data"
    choice: Literal["random", "min_loss", "max_loss"] = "random"
    per_class: bool = True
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
    judge: UserPath | None = None
    depth: Depth = "relu2_1"
    size: Side | None = None
    precision: Precision = "mixed"
    # Of these two lists, the first set that is at hand is used.
    images: tuple[Literal[*EXTENTS, *PICTURE_SETS], ...] = ()  # type: ignore[valid-type]
    out_of_data: tuple[Literal[*PICTURE_SETS], ...] = ("paintings", "tiles")  # type: ignore[valid-type]
    decoder: DecoderSettings = DecoderSettings()
    stylizer: Literal["exact", "distilled"] = "exact"
    student: StudentSettings = StudentSettings()
    adain: AdainFiles | None = None
    weights: UserPath | None = None
    distances: DistanceSettings = DistanceSettings()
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
