"""STDA-inf's in-data style bank: a fixed set of training images that lend their styles."""

from pathlib import Path

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.core import storage
from stylebench.core.pixels import to_float
from stylebench.data.dataset import rank_in_class
from stylebench.style.adain import Moments
from stylebench.style.resolution import CHUNK
from stylebench.style.stylizer import Stylizer


def choose_rows(labels: Tensor, size: int, rng: Generator) -> Tensor:
    """`size` random rows, spread over the classes as evenly as they can be."""
    shuffled = torch.as_tensor(rng.permutation(len(labels)))
    return shuffled[rank_in_class(labels[shuffled]).argsort(stable=True)[:size]]


def load_styles(path: Path, stylizer: Stylizer, device: torch.device) -> Moments:
    """Encode the bank once; from then on a style costs a look-up."""
    images = storage.load(path, "bank").tensors["images"]
    chunks = [stylizer.style_of(to_float(chunk, device)) for chunk in images.split(CHUNK)]
    return Moments(*map(torch.cat, zip(*chunks, strict=True)))


def draw_styles(bank: Moments, count: int, rng: Generator) -> Moments:
    """Uniformly from the whole bank: a label never chooses a style."""
    return bank.take(torch.as_tensor(rng.integers(len(bank.mean), size=count)))
