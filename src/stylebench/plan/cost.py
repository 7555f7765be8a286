"""Estimates of each step's arithmetic, memory and disk. A multiply-add is two operations."""

from stylebench.spec.data import DataSettings
from stylebench.spec.experiment import Experiment
from stylebench.spec.style import Depth, StyleSettings
from stylebench.spec.training import ModelSettings

# A forward pass with each `stem` or `variant`, over that of the usual network.
FACTORS = {"stl": 3.92, "cifar": 15.6, "puzzlemix": 1.135}
# VGG-19 as far as each depth, or its decoder, at 224 px.
VGG_GFLOP: dict[Depth, float] = {"relu1_1": 0.17, "relu2_1": 5.7, "relu3_1": 11.3, "relu4_1": 24.2}

# A backward pass costs two forward ones.
TRAINING_PASSES = 3
# An ImageNet image's two JPEGs.
PACKED_BYTES = 80_000
# Python, torch and CUDA's libraries.
BASE_MEMORY_GB = 6
COMPILER_MEMORY_GB = 6
# More stylised views of a test set than this are streamed, and never stored.
MAX_STYLISED_GB = 1

# Compiling a convolution and its gradients takes about a second, in which an eager H100 does this
# much. A step repays that if it would take longer eagerly, since its siblings find it in the cache.
COMPILING_GFLOP = 1e5
WITHOUT_GRADIENTS = 1 / 4
VGG_CONVOLUTIONS = 9
# Under two seconds of an H100's arithmetic: such a job's time goes on starting and on launches.
SMALL_GFLOP = 2e5


def network_gflop(model: ModelSettings, side: int) -> float:
    """Returns the GFLOP of one image's forward pass."""
    usual, (width, blocks) = model.network, model.size
    at_32 = usual.gflop * FACTORS.get(model.stem or model.variant or "", 1)
    return at_32 * (width / usual.width) ** 2 * blocks / usual.blocks * (side / 32) ** 2


def convolutions(model: ModelSettings) -> int:
    return model.network.convolutions * model.size[1]


def vgg_gflop(depth: Depth, side: int) -> float:
    return VGG_GFLOP[depth] * (side / 224) ** 2


def decoder_gflop(style: StyleSettings, side: int) -> float:
    """Returns the pretraining's GFLOP: a step is three forward passes and two backward ones."""
    decoder = style.decoder
    return 7 * decoder.steps * decoder.batch_size * vgg_gflop(style.depth, side)


def stylizer_gflop(style: StyleSettings, side: int) -> float:
    """Returns the GFLOP of encoding or decoding one image of that side."""
    if style.stylizer == "exact":
        return vgg_gflop(style.depth, style.size or side)
    # About two 3x3 convolutions at half the side.
    return 2 * 18 * style.student.width**2 * (side / 2) ** 2 / 1e9


def student_gflop(experiment: Experiment) -> float:
    """Returns the distillation's GFLOP: the teacher's targets, and the student's training."""
    style, extent = experiment.style, experiment.data.extent
    taught = style.student.batch_size * style.student.steps
    teacher = (extent.train + 1.5 * taught / style.student.reuse) * vgg_gflop(
        style.depth, style.size or extent.side
    )
    return teacher + 2 * TRAINING_PASSES * taught * stylizer_gflop(style, extent.side)


def evaluation_gflop(experiment: Experiment) -> float:
    extent = experiment.data.extent
    return extent.test * network_gflop(experiment.model, extent.side)


def memory_gb(data: DataSettings) -> float:
    """Returns a job's host memory: the images twice, or the buffers that stream them."""
    extent = data.extent
    images = (extent.train + extent.test) * 3 * extent.side**2 / 1e9
    return BASE_MEMORY_GB + (10 if data.streamed else 2 * images)


def data_gb(data: DataSettings) -> float:
    an_image = PACKED_BYTES if data.name == "imagenet" else 3 * data.extent.side**2
    return (data.extent.train + data.extent.test) * an_image / 1e9


def weights_gb(model: ModelSettings) -> float:
    """Returns the size of the last and the best epoch's weights, in float32."""
    usual, (width, blocks) = model.network, model.size
    return 2 * 4 * usual.parameters * (width / usual.width) ** 2 * blocks / usual.blocks / 1e9
