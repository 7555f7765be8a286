"""STDA-inf's style bank: a fixed set of images from which styles are drawn."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.core import storage
from stylebench.core.hardware import sent
from stylebench.core.pixels import to_float
from stylebench.data.dataset import rank_in_class
from stylebench.spec.style import BankSettings
from stylebench.style.adain import Moments
from stylebench.style.resolution import CHUNK
from stylebench.style.transfer import Transfer


def choose_rows(
    labels: Tensor, settings: BankSettings, rng: Generator, losses: Tensor | None = None
) -> Tensor:
    """Returns the indices of the bank's images. A smaller bank is a prefix of a larger one."""
    rows = torch.as_tensor(rng.permutation(len(labels)))
    if losses is not None:
        rows = rows[losses[rows].argsort(stable=True, descending=settings.choice == "max_loss")]
    if settings.per_class:  # every class's first, then every class's second, and so on
        rows = rows[rank_in_class(labels[rows]).argsort(stable=True)]
    return rows[settings.after : settings.after + settings.size]


class Bank(NamedTuple):
    """The styles and labels of a bank's images, encoded once so that a draw is only a look-up."""

    styles: Moments
    labels: Tensor

    @classmethod
    def load(cls, paths: Iterable[Path], stylizer: Transfer, device: torch.device) -> Self:
        parts = [storage.load(path, "bank").tensors for path in paths]
        chunks = (chunk for part in parts for chunk in part["images"].split(CHUNK))
        styles = [stylizer.style_of(to_float(chunk, device)) for chunk in chunks]
        labels = torch.cat([part["labels"] for part in parts]).to(device)
        return cls(Moments(*map(torch.cat, zip(*styles, strict=True))), labels)

    def draw(self, count: int, rng: Generator) -> Moments:
        """Returns `count` styles, drawn uniformly from the whole bank."""
        return self.styles.take(
            sent(rng.integers(len(self.labels), size=count), self.labels.device)
        )

    def draw_from(self, classes: Tensor, rng: Generator) -> Moments:
        """Returns a style for each of `classes`, drawn uniformly from that class's images."""
        scores = sent(rng.random((len(classes), len(self.labels))), classes.device)
        return self.styles.take(scores.where(classes[:, None] == self.labels, -1).argmax(1))
