"""Settings of the classifier and of its training."""

from typing import Annotated, Literal

from pydantic import Field

from stylebench.spec.base import Count, NonNegative, Positive, Precision, Settings, Share, Whole


class ModelSettings(Settings):
    name: Literal["convnet"] = "convnet"
    width: Count = 16


class TrainingSettings(Settings):
    epochs: Count
    batch_size: Count = 64
    learning_rate: Positive = 0.1
    warmup: Annotated[Share, Field(lt=1)] = 0.1
    momentum: Annotated[Share, Field(lt=1)] = 0.9
    weight_decay: NonNegative = 5e-4
    crop_padding: Whole = 4
    flip: bool = True
    precision: Precision = "mixed"
