"""Fusion's control: the logits of randomly cropped and flipped copies, stored as fusion's are."""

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
from stylebench.evaluate.predict import CHUNK, predict
from stylebench.jobs.steps.classifiers import classifier_of
from stylebench.jobs.steps.job import Findings, Job
from stylebench.models.classifier import Classifier


def run(job: Job) -> Findings:
    given = job.settings
    crop_flip = CropFlip(given["crop_padding"], given["flip"])

    def one_round(model: Classifier, images: Images, rng: Generator) -> Tensor:
        views = (crop_flip(Batch(chunk, torch.empty(0)), rng) for chunk in chunks(images, CHUNK))
        with autocast(job.device, given["precision"]):
            return torch.cat([predict(model, view.images) for view in views])

    logits = {}
    for epoch in given["epochs"]:
        model = classifier_of(job, epoch)
        for name, split in Dataset.load(job.inputs["data"]).tests.items():
            streams = (stream(given["seed"], f"tta/{name}", n) for n in range(given["rounds"]))
            rounds = [one_round(model, split.images, rng) for rng in streams]
            logits[f"{epoch}/{name}"] = torch.stack(rounds)
    storage.save(job.output, "fusion", logits)
    return {}
