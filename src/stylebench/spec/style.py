"""Settings of the style network and of what is derived from it."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from stylebench.spec.base import (
    Count,
    NonNegative,
    Positive,
    Precision,
    Settings,
    Share,
    TypedNumber,
    UserPath,
)

Architecture = Literal["vgg16", "vgg19"]
Depth = Literal["relu1_1", "relu2_1", "relu3_1", "relu4_1"]
DEPTHS: tuple[Depth, ...] = get_args(Depth)


class EncoderSettings(Settings):
    architecture: Architecture = "vgg19"
    weights: UserPath | None = None
    calibration_images: Count = 500


class DecoderSettings(Settings):
    steps: Count = 1000
    batch_size: Count = 16
    learning_rate: Positive = 1e-3
    learning_rate_decay: NonNegative = 2e-3
    content_weight: NonNegative = 1.0
    style_weight: NonNegative = 2.0
    pixel_weight: NonNegative = 300.0
    self_paired: Share = 0.5


class DistanceSettings(Settings):
    # The median of the StyleMix authors' CIFAR-100 matrix, the scale that their delta belongs to.
    median: Positive = 0.856


class BankSettings(Settings):
    size: Count = 100


class StyleSettings(Settings):
    encoder: EncoderSettings = EncoderSettings()
    depth: Depth = "relu2_1"
    # Below 16 px, relu4_1 has too few positions for a deviation.
    size: Annotated[int, Field(ge=16), TypedNumber] | None = None
    precision: Precision = "mixed"
    decoder: DecoderSettings = DecoderSettings()
    distances: DistanceSettings = DistanceSettings()
    bank: BankSettings = BankSettings()
