"""Stylises every test image once a round, as (rounds, N, 3, H, W) for each split.

The copies depend on the bank and not on a classifier, so all methods of a seed share them.
"""

import logging

from stylebench.core import storage
from stylebench.core.pixels import to_float, to_uint8
from stylebench.core.streams import stream
from stylebench.data.dataset import Dataset
from stylebench.jobs.job import Findings, Job
from stylebench.style.adain import adain
from stylebench.style.bank import draw_styles, load_styles
from stylebench.style.resolution import CHUNK
from stylebench.style.stylizer import Stylizer

log = logging.getLogger(__name__)


def run(job: Job) -> Findings:
    stylizer = Stylizer.load(job.inputs["encoder"], job.inputs["decoder"], job.device)
    bank = load_styles(job.inputs["bank"], stylizer, job.device)
    rounds, seed = job.settings["rounds"], job.settings["seed"]
    copies = {}
    for name, split in Dataset.load(job.inputs["data"]).tests.items():
        log.info("%s: %d images, %d rounds", name, len(split.images), rounds)
        copies[name] = split.images.new_empty(rounds, *split.images.shape)
        # A stream for each round, so that more rounds leave the first ones as they were.
        streams = [stream(seed, f"fusion/{name}", index) for index in range(rounds)]
        for images, slots in zip(
            split.images.split(CHUNK), copies[name].split(CHUNK, 1), strict=True
        ):
            content = stylizer.encode(to_float(images, job.device))
            for slot, rng in zip(slots, streams, strict=True):
                features = adain(content, draw_styles(bank, len(images), rng))
                slot.copy_(to_uint8(stylizer.decode(features, images.shape[2:])))
    storage.save(job.output, "stylised", copies)
    return {}
