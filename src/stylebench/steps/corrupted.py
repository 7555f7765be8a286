"""Corrupts the first images of each test split once, for all runs, into one streamed file."""

import logging
from collections.abc import Iterable

import numpy as np
import torch
from joblib import Parallel, delayed

from stylebench.core import storage
from stylebench.core.streams import stream
from stylebench.data.corrupted import corrupted, published
from stylebench.data.dataset import Dataset
from stylebench.data.images import Images, chunks
from stylebench.files import replacing
from stylebench.sources.data_dir import PIXELS
from stylebench.steps.job import Job, Stats

log = logging.getLogger(__name__)


def run(job: Job) -> Stats:
    data, labels = Dataset.load(job.inputs["data"]), {}
    with replacing(job.output.with_name(PIXELS)) as partial, partial.open("wb") as file:
        for name, split in data.tests.items():
            count = min(job.settings["images"], len(split.labels))
            log.info("corrupting %d images of %s", count, name)
            variants: Iterable[np.ndarray]
            if name == "test" and (folder := job.source_paths.get("published")):
                variants, own = published(folder, count, len(data.classes))
                labels[name] = torch.from_numpy(own)
            else:
                variants, labels[name] = _made(split.images, count, name), split.labels[:count]
            file.writelines(of_an_image.tobytes() for of_an_image in variants)
    side = data.tests["test"].images[:1].shape[2]
    storage.save(job.output, "corrupted", labels, splits=list(labels), side=side)
    return {name: len(own) for name, own in labels.items()}


def _made(images: Images, count: int, split: str) -> Iterable[np.ndarray]:
    seeds = stream(0, f"corruptions/{split}").integers(2**32, size=count).tolist()
    each = (one[0].numpy() for one in chunks(images, 1, slice(count)))
    workers = Parallel(torch.get_num_threads(), return_as="generator")
    variants: Iterable[np.ndarray] = workers(map(delayed(corrupted), each, seeds))
    return variants
