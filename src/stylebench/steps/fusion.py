"""Stores the logits of the stylised copies, as (rounds, N, classes) for each `<epoch>/<split>`."""

from collections import defaultdict
from collections.abc import Iterator

import torch
from torch import Tensor

from stylebench.core import storage
from stylebench.core.hardware import autocast
from stylebench.core.pixels import resample
from stylebench.data.dataset import Dataset
from stylebench.evaluate.batching import batch_size
from stylebench.evaluate.fusion import BETAS, cross_fit, sweep, tuned_on_the_test_set
from stylebench.evaluate.predict import hits, percent, predict
from stylebench.steps.copies import shards_of
from stylebench.steps.job import Job, Scores, Stats, Tested, classifier_of, marks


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
            copies = (resample(images, image.shape[2:]) for images in rounds)
            with autocast(job.device, given["precision"]):
                logits = [predict(model, images, most=most) for images in copies]
            parts[f"{epoch}/{split}"].append(torch.stack(logits))
    storage.save(job.output, "fusion", {key: torch.cat(parts.pop(key), 1) for key in list(parts)})
    return {}


def _stored(job: Job) -> Iterator[tuple[str, Tensor]]:
    index = job.inputs["stylised"]
    for split, shards in storage.load(index, "stylised").details["shards"].items():
        for shard in shards:
            yield split, storage.load(index.with_name(shard), "copies").tensors["copies"]


def score(tested: Tested) -> Scores:
    """For each number of rounds the top-1, its gain and beta; or a stylised test set's top-1."""
    rounds = sorted({int(m["rounds"]) for m in tested.metrics.values() if "rounds" in m})
    if not rounds:
        yield marks(hits(tested.results[0], tested.labels))
    for m in rounds:
        correct = sweep(tested.clean, tested.results[:m], tested.labels)
        chosen, beta = (cross_fit if tested.epoch == "last" else tuned_on_the_test_set)(correct)
        # The sweep is for plotting, which every fifth beta serves.
        points = zip(BETAS[::5], map(percent, correct[::5]), strict=True)
        tested.sweep.extend({"rounds": m, "beta": beta, "value": top1} for beta, top1 in points)
        yield from (marks(chosen), marks(chosen) - marks(correct[BETAS.index(1)]), beta)
