"""Stylises every test image once a round. The result lists shards of (rounds, n, 3, H, W).

The copies depend on the bank and not on a classifier, so all methods with that bank share them.
"""

import logging

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.core import storage
from stylebench.core.pixels import to_float
from stylebench.core.streams import stream
from stylebench.data.dataset import Dataset
from stylebench.data.images import chunks
from stylebench.jobs.steps.job import Findings, Job
from stylebench.style.adain import Moments
from stylebench.style.bank import Bank
from stylebench.style.resolution import CHUNK
from stylebench.style.stylizer import load_stylizer

SHARD = 512

log = logging.getLogger(__name__)


def run(job: Job) -> Findings:
    given, data = job.settings, Dataset.load(job.inputs["data"])
    stylizer = load_stylizer(job.inputs["stylizer"], job.device)
    banks = [path for name, path in job.inputs.items() if name.startswith("bank")]
    bank = Bank.load(banks, stylizer, job.device)
    shape = tuple(data.tests["test"].images[:1].shape[2:])

    def styles(count: int, index: int, rng: Generator) -> Moments:
        if not given["by_class"]:
            return bank.draw(count, rng)
        return bank.draw_from(bank.labels.new_full([count], index % len(data.classes)), rng)

    def copies_of(images: Tensor, streams: list[Generator]) -> Tensor:
        rounds = (styles(len(images), *one) for one in enumerate(streams))
        return stylizer.copies(to_float(images, job.device), rounds)

    shards: dict[str, list[str]] = {name: [] for name in data.tests}
    for name, split in data.tests.items():
        log.info("%s: %d images, %d rounds", name, len(split.images), given["rounds"])
        # A stream for each round, so that more rounds leave the first ones as they were.
        streams = [stream(given["seed"], f"fusion/{name}", n) for n in range(given["rounds"])]
        for index, images in enumerate(chunks(split.images, SHARD)):
            copies = torch.cat([copies_of(chunk, streams) for chunk in images.split(CHUNK)], 1)
            shards[name].append(f"{name}-{index:04d}.safetensors")
            storage.save(job.output.with_name(shards[name][-1]), "copies", {"copies": copies})
    storage.save(job.output, "stylised", {}, shards=shards, shape=shape)
    return {}
