"""Stylised views of the test images: for a step that stores them, or for one that streams them."""

import logging
from collections.abc import Iterator
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.core.pixels import to_float
from stylebench.core.streams import stream
from stylebench.data.dataset import Dataset
from stylebench.data.images import chunks
from stylebench.steps.job import Job
from stylebench.style.adain import Moments
from stylebench.style.bank import Bank
from stylebench.style.resolution import CHUNK
from stylebench.style.stylizer import load_stylizer

log = logging.getLogger(__name__)


def shards_of(
    job: Job, data: Dataset, given: dict[str, Any], size: int
) -> Iterator[tuple[str, Tensor]]:
    """Yields a split's name and views, (rounds, n, 3, H, W), of up to `size` images."""
    stylizer = load_stylizer(job.inputs["stylizer"], job.device)
    banks = [path for name, path in job.inputs.items() if name.startswith("bank")]
    bank = Bank.load(banks, stylizer, job.device)

    def styles(count: int, index: int, rng: Generator) -> Moments:
        if not given["by_class"]:
            return bank.draw(count, rng)
        return bank.draw_from(bank.labels.new_full([count], index % len(data.classes)), rng)

    def views_of(images: Tensor, streams: list[Generator]) -> Tensor:
        rounds = (styles(len(images), *one) for one in enumerate(streams))
        return stylizer.views(to_float(images, job.device), rounds)

    for name, split in data.tests.items():
        log.info("%s: %d images, %d rounds", name, len(split.images), given["rounds"])
        # A stream for each round, so that more rounds leave the first ones as they were.
        streams = [stream(given["seed"], f"fusion/{name}", n) for n in range(given["rounds"])]
        for images in chunks(split.images, size):
            yield name, torch.cat([views_of(chunk, streams) for chunk in images.split(CHUNK)], 1)
