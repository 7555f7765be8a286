"""Stores the logits of the stylised views, as (rounds, N, classes) for each `<epoch>/<split>`."""

from collections import defaultdict
from collections.abc import Iterator

import torch
from torch import Tensor

from stylebench.core import storage
from stylebench.core.hardware import autocast
from stylebench.core.pixels import resample
from stylebench.data.dataset import Dataset
from stylebench.evaluate.batching import batch_size
from stylebench.evaluate.predict import predict
from stylebench.steps.job import Job, Stats, classifier_of
from stylebench.steps.restyling import shards_of


def run(job: Job) -> Stats:
    given, data = job.settings, Dataset.load(job.inputs["data"])
    models = {epoch: classifier_of(job, epoch) for epoch in given["epochs"]}
    image = data.tests["test"].images[:1]
    with autocast(job.device, given["precision"]):
        most = batch_size(models["last"], image)
    streamed = given.get("streamed")
    parts: dict[str, list[Tensor]] = defaultdict(list)
    for split, rounds in (
        shards_of(job, data, streamed, streamed["shard"]) if streamed else _stored(job)
    ):
        for epoch, model in models.items():
            views = (resample(images, image.shape[2:]) for images in rounds)
            with autocast(job.device, given["precision"]):
                logits = [predict(model, images, most=most) for images in views]
            parts[f"{epoch}/{split}"].append(torch.stack(logits))
    storage.save(job.output, "fusion", {key: torch.cat(parts.pop(key), 1) for key in list(parts)})
    return {}


def _stored(job: Job) -> Iterator[tuple[str, Tensor]]:
    index = job.inputs["stylised"]
    for split, shards in storage.load(index, "stylised").details["shards"].items():
        for shard in shards:
            yield split, storage.load(index.with_name(shard), "copies").tensors["copies"]
