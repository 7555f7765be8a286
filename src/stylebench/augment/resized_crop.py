"""A random resized crop and a horizontal flip, in place of the crop from the padded image."""

from dataclasses import dataclass

from numpy.random import Generator

from stylebench.core.batch import Batch
from stylebench.core.crop_flip import CropFlip
from stylebench.core.pixels import to_float, to_uint8
from stylebench.data.crops import Crops


@dataclass(frozen=True)
class ResizedCropFlip:
    least_area: float
    side: int
    flip: bool

    def __call__(self, batch: Batch, rng: Generator) -> Batch:
        # An earlier part may overshoot [0, 1], and bytes would wrap around.
        crops = Crops.of(to_uint8(batch.images.clamp(0, 1)), self.least_area, rng)
        resized = Batch(to_float(crops.resized(self.side)), batch.targets)
        return CropFlip(0, self.flip)(resized, rng)
