"""Fusion's control: the logits of randomly cropped and flipped views, stored as fusion's are."""

import torch
from numpy.random import Generator
from torch import Tensor

from stylebench.core import storage
from stylebench.core.batch import Batch
from stylebench.core.crop_flip import CropFlip
from stylebench.core.hardware import autocast
from stylebench.core.streams import stream
from stylebench.data.dataset import Dataset
from stylebench.data.images import Images, chunks
from stylebench.evaluate.batching import batch_size
from stylebench.evaluate.predict import CHUNK, predict
from stylebench.models.classifier import Classifier
from stylebench.steps.job import Job, Stats, classifier_of


def run(job: Job) -> Stats:
    given = job.settings
    crop_flip = CropFlip(given["crop_padding"], given["flip"])

    def views(some: Tensor, rng: Generator) -> Tensor:
        batches = (Batch(chunk, torch.empty(0)) for chunk in some.to(job.device).split(CHUNK))
        return torch.cat([crop_flip(batch, rng).images for batch in batches])

    def one_round(model: Classifier, images: Images, most: int, rng: Generator) -> Tensor:
        own = chunks(images, max(most, CHUNK))
        return torch.cat([predict(model, views(some, rng), most=most) for some in own])

    logits = {}
    for epoch in given["epochs"]:
        model = classifier_of(job, epoch)
        for name, split in Dataset.load(job.inputs["data"]).tests.items():
            streams = (stream(given["seed"], f"tta/{name}", n) for n in range(given["rounds"]))
            with autocast(job.device, given["precision"]):
                most = batch_size(model, split.images[:1])
                rounds = [one_round(model, split.images, most, rng) for rng in streams]
            logits[f"{epoch}/{name}"] = torch.stack(rounds)
    storage.save(job.output, "fusion", logits)
    return {}
