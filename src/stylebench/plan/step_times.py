"""Step times that were measured on one H100, as the rates at which other work is taken to run."""

import math
from typing import NamedTuple

from stylebench.plan.cost import (
    TRAINING_PASSES,
    VGG_GFLOP,
    network_gflop,
    stylizer_gflop,
    vgg_gflop,
)
from stylebench.spec.experiment import Experiment
from stylebench.spec.methods import Method
from stylebench.spec.training import ModelSettings


class Measured(NamedTuple):
    model: ModelSettings
    side: int
    batch_size: int
    eager_ms: float
    fast_ms: float  # compiled and captured, where that was measured

    @property
    def gflop(self) -> float:
        return TRAINING_PASSES * self.batch_size * network_gflop(self.model, self.side)


# benchmarks/README.md says how each was measured. No step is faster than the last.
STEPS = [
    Measured(ModelSettings(name="pyramidnet200"), 32, 64, 85.8, 27.3),
    Measured(ModelSettings(name="resnet50", stem="stl"), 96, 256, 43.4, 29.0),
    Measured(ModelSettings(name="resnet50"), 224, 32, 27.0, 7.3),
    Measured(ModelSettings(name="resnet50"), 224, 112, 30.8, 30.8),
    Measured(ModelSettings(name="wrn28-10"), 32, 100, 15.7, 15.7),
    Measured(ModelSettings(name="quicknet", width=64), 32, 128, 6.1, 0.77),
]
# In GFLOP a second. StyleCutMix's three passes over 64 images of 224 px took 10.8 ms; STDA's two
# over 30% of 256 images of 96 px, 8.9 ms; the decoder's training step on 32 of those, 6 ms.
LARGE_STYLIZER_RATE = 3 * 64 * VGG_GFLOP["relu4_1"] / 10.8e-3
SMALL_STYLIZER_RATE = 2 * 0.3 * 256 * vgg_gflop("relu4_1", 96) / 8.9e-3
DECODER_RATE = 7 * 32 * vgg_gflop("relu4_1", 96) / 6e-3
# Eagerly, those passes of StyleCutMix took 38.7 ms, and the decoder's step 14 ms for 16 images.
# STDA's were timed only eagerly.
EAGER_LARGE_STYLIZER_RATE = 3 * 64 * VGG_GFLOP["relu4_1"] / 38.7e-3
EAGER_DECODER_RATE = 7 * 16 * vgg_gflop("relu4_1", 96) / 14e-3
# Seconds an image that a part spends besides its passes, as on Puzzle Mix's graph cut.
HOST_SECONDS = {"puzzlemix": 0.75e-3}
START_SECONDS = 5


def _is_eager(experiment: Experiment) -> bool:
    return experiment.training.compile is False


def stylizer_rate(experiment: Experiment, side: int) -> float:
    if side < 224:
        return SMALL_STYLIZER_RATE
    return EAGER_LARGE_STYLIZER_RATE if _is_eager(experiment) else LARGE_STYLIZER_RATE


def decoder_rate(experiment: Experiment) -> float:
    return EAGER_DECODER_RATE if _is_eager(experiment) else DECODER_RATE


def classifier_rate(experiment: Experiment, side: int, batch_size: int) -> float:
    """GFLOP a second: that of the measured step which is most like this one."""
    model, is_eager = experiment.model, _is_eager(experiment)
    gflop = TRAINING_PASSES * batch_size * network_gflop(model, side)

    def distance(step: Measured) -> tuple[bool, int, float]:
        is_other = step.model.network.family != model.network.family
        return is_other, abs(step.side - side), abs(math.log(step.gflop / gflop))

    like, least = min(STEPS, key=distance), STEPS[-1]
    like_ms, least_ms = (step.eager_ms if is_eager else step.fast_ms for step in (like, least))
    return 1000 * gflop / max(like_ms * gflop / like.gflop, least_ms)


def evaluation_rate(experiment: Experiment) -> float:
    return classifier_rate(experiment, experiment.data.extent.side, experiment.training.batch_size)


def training_cost(experiment: Experiment, method: Method) -> tuple[float, float]:
    """A run's GFLOP and its GPU-seconds, with the test after each epoch."""
    extent, training, style = experiment.data.extent, experiment.training, experiment.style
    parts = method.parts.values()
    passes = TRAINING_PASSES + sum(part.extra_passes for part in parts)
    transfers, added = 0.0, 0.0  # for each image, in each epoch
    for part in (part for part in parts if part.stylizer_passes):
        chance = part.arguments.get("p", 1)
        transfers += part.stylizer_passes * chance / (training.epochs if part.offline else 1)
        added += chance if part.offline and part.arguments.get("keep_originals") else 0
    passes *= 1 + added
    spared = experiment.data.named_images if experiment.data.tested_last else 0
    tested = (extent.test - spared) * network_gflop(experiment.model, extent.side)
    work, start = [(tested, evaluation_rate(experiment))], 0.0  # an epoch's GFLOP, at each rate
    phases = sorted((p.until, p.crop, p.batch_size) for p in (training.phases or {}).values())
    for until, side, batch_size in phases or [(1, extent.side, training.batch_size)]:
        images, start = (until - start) * extent.train, until
        rate = classifier_rate(experiment, side, math.ceil(batch_size / experiment.gpus))
        work += [
            (images * passes * network_gflop(experiment.model, side), rate),
            (
                images * transfers * stylizer_gflop(style, side),
                stylizer_rate(experiment, style.size or side),
            ),
        ]
    seconds = sum(gflop / rate for gflop, rate in work)
    seconds += extent.train * sum(HOST_SECONDS.get(name, 0) for name in method.parts)
    return training.epochs * sum(gflop for gflop, _ in work), training.epochs * seconds
