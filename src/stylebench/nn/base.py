"""What the modules share: a study's style files, checks of their input, and their randomness."""

from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from stylebench.core import fast_path, storage
from stylebench.core.frozen import Frozen
from stylebench.core.hardware import images_at_a_time
from stylebench.core.pixels import resample, to_float
from stylebench.sources.data_dir import style_file
from stylebench.style.adain import Moments
from stylebench.style.bank import Bank
from stylebench.style.stylizer import load_stylizer
from stylebench.style.transfer import Transfer

Source = str | PathLike[str]
# Resizing can overshoot by this much; standardising goes far beyond it.
SLACK = 0.25
# AdaIN takes its styles at 512 px. Encoding 12 megapixels would take 9 GB.
MAX_STYLE_PIXELS = 512**2
CALLS_BEFORE_COMPILING = 500


def file_of(source: Source, kind: str) -> Path:
    """Returns the file of `kind` in a study's results `source`, or `source` if that is a file."""
    path = Path(source).expanduser()
    if not (file := style_file(path, kind) if path.is_dir() else path).is_file():
        raise FileNotFoundError(
            f"There is no {kind} at {file}. Run the study with snakemake, and name its results, "
            "such as results/demo."
        )
    return file


def stylizer_of(source: Source) -> Transfer:
    return load_stylizer(file_of(source, "stylizer"), torch.device("cpu"))


def beside(source: Source, kind: str, parameter: str) -> Source:
    """Returns `source` as the default for a bank or distances. It must be a study's results."""
    if not Path(source).expanduser().is_dir():
        raise ValueError(f"A stylizer's file holds no {kind}: give `{parameter}` too.")
    return source


def as_unit_floats(images: Tensor) -> Tensor:
    if images.ndim != 4 or images.shape[1] != 3 or min(images.shape[2:]) < 16:
        raise ValueError(f"Images should be (N, 3, H, W), of 16 px or more: {tuple(images.shape)}.")
    if images.dtype == torch.uint8:
        return to_float(images).float()  # whatever torch's default type is
    least, most = torch.stack(images.aminmax()).tolist()
    if not (images.is_floating_point() and -SLACK <= least <= most <= 1 + SLACK):
        raise ValueError(
            f"Images should be uint8, or floats in [0, 1]; these span {least:.3g} to {most:.3g}. "
            "Normalise them after this module."
        )
    return images.as_subclass(Tensor).to(torch.float32, memory_format=torch.channels_last)


class LazyCompile:
    """Compiles a module's stylizer once it has been called often enough on a GPU to repay that."""

    def __init__(self) -> None:
        self.calls, self.compiling = 0, fast_path.FastPath(compiles=True)

    def of_a_call(self, device: torch.device) -> AbstractContextManager[object]:
        self.calls += device.type == "cuda"
        is_due = device.type == "cuda" and self.calls > CALLS_BEFORE_COMPILING
        return fast_path.using(self.compiling) if is_due else nullcontext()


def _reduced(styles: Tensor) -> Tensor:
    scale = min(1, (MAX_STYLE_PIXELS / styles[0, 0].numel()) ** 0.5)
    return resample(styles, [max(16, round(scale * side)) for side in styles.shape[2:]])


def torch_stream() -> np.random.Generator:
    """Returns a NumPy generator seeded from torch's, so it differs among a DataLoader's workers."""
    return np.random.default_rng(int(torch.randint(2**62, (), device="cpu")))


class Styles(Frozen):
    """A bank's styles, held as buffers so that they follow their module to its device."""

    mean: Tensor
    std: Tensor

    def __init__(self, stylizer: Transfer, styles: Tensor | Source) -> None:
        super().__init__()
        if not isinstance(styles, Tensor):
            styles = storage.load(file_of(styles, "bank"), "bank").tensors["images"]
        chunks = styles.detach().split(images_at_a_time(torch.device("cpu"), styles.shape[2:]))
        parts = [stylizer.style_of(_reduced(as_unit_floats(few.cpu()))) for few in chunks]
        for name, values in zip(Moments._fields, zip(*parts, strict=True), strict=True):
            self.register_buffer(name, torch.cat(values))

    @property
    def bank(self) -> Bank:
        return Bank(Moments(self.mean, self.std), self.mean.new_zeros(len(self.mean)))
