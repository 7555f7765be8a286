"""Trains one classifier, and keeps the weights of its last epoch."""

import csv
import logging

import torch

from stylebench.augment.crop_flip import CropFlip
from stylebench.augment.pipeline import build_transforms, with_crop_flip
from stylebench.core.batch import Resources
from stylebench.core.hardware import autocast
from stylebench.core.streams import seeded_weights
from stylebench.data.dataset import Dataset
from stylebench.evaluate.predict import accuracy, predict
from stylebench.jobs.job import Findings, Job
from stylebench.models.classifier import build_classifier, save_classifier
from stylebench.plan.steps import CURVES
from stylebench.spec.training import ModelSettings, TrainingSettings
from stylebench.train.loop import train_epochs

log = logging.getLogger(__name__)


def run(job: Job) -> Findings:
    network = ModelSettings(**job.settings["model"])
    training = TrainingSettings(**job.settings["training"])
    seed = job.settings["seed"]
    data = Dataset.load(job.inputs["data"])
    classes = len(data.classes)

    with seeded_weights(seed):
        model = build_classifier(network, classes)
    model.mean, model.std = data.colour_moments()
    resources = Resources(job.device, model.mean, job.inputs)
    model.to(job.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    transforms = with_crop_flip(
        build_transforms(dict(job.settings["transforms"]), resources),
        CropFlip(training.crop_padding, training.flip),
    )

    losses = train_epochs(model, data.train.to(job.device), classes, transforms, training, seed)
    with job.output.with_name(CURVES).open("w", buffering=1, newline="") as file:
        curves = csv.writer(file)
        curves.writerow(["epoch", "split", "metric", "value"])
        for epoch, loss in enumerate(losses, 1):
            curves.writerow([epoch, "train", "loss", loss])
            # Only for the learning curves: nothing is chosen by these.
            for name, split in data.tests.items():
                with autocast(job.device, training.precision):
                    top1 = accuracy(predict(model, split.images), split.labels)
                curves.writerow([epoch, name, "top1", top1])
            log.info("epoch %d/%d, loss %.3f", epoch, training.epochs, loss)
    save_classifier(job.output, model, network, classes)
    return {"parameters": sum(weight.numel() for weight in model.parameters())}
