"""Trains one classifier. Keeps its last epoch, and its best for the authors' protocol."""

import csv
import io
import math
from importlib import import_module

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from stylebench.augment.pipeline import Pipeline
from stylebench.augment.resized_crop import ResizedCropFlip
from stylebench.core import storage
from stylebench.core.batch import Batch, Resources, Transform
from stylebench.core.crop_flip import CropFlip
from stylebench.core.hardware import autocast, gpu_bytes
from stylebench.core.padding import true_shape
from stylebench.core.pixels import to_float, to_uint8
from stylebench.core.streams import seeded_weights, stream
from stylebench.data.dataset import Dataset, Split, input_moments
from stylebench.data.images import Images, chunks
from stylebench.evaluate.predict import CHUNK, accuracy, predict
from stylebench.files import write_text
from stylebench.models.classifier import Classifier, build_classifier, save_classifier
from stylebench.spec.training import ModelSettings, TrainingSettings
from stylebench.steps.job import Job, Stats
from stylebench.store.layout import BEST_EPOCH, CURVES
from stylebench.train.loop import Point, Task, Training, plain


def run(job: Job) -> Stats:
    data = Dataset.load(job.inputs["data"])
    training, train = prepare(job, data)
    model, group = training.task.model, job.checkpoints.group
    watched = {n: s for n, s in data.tests.items() if n not in job.settings.get("tested_last", ())}
    tests = {name: (_at_hand(s.images, job.device), s.labels) for name, s in watched.items()}

    def test() -> dict[str, float]:
        with autocast(job.device, training.settings.precision):
            return {name: accuracy(predict(model, x, group), y) for name, (x, y) in tests.items()}

    def write_curves(curves: list[Point]) -> None:
        if group.is_main:
            csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
                [Point._fields, *curves]
            )
            write_text(job.output.with_name(CURVES), text.getvalue())

    training.run(train, test, write_curves)
    if group.is_main:
        network = ModelSettings(**job.settings["model"])
        save_classifier(job.output.with_name(BEST_EPOCH), training.best, network, len(data.classes))
        save_classifier(job.output, model.state_dict(), network, len(data.classes))
    return {"parameters": sum(math.prod(true_shape(weight)) for weight in model.parameters())}


def prepare(job: Job, data: Dataset) -> tuple[Training, Split]:
    """Returns the training, set up, and the split that it runs on."""
    network = ModelSettings(**job.settings["model"])
    settings = TrainingSettings(**job.settings["training"])
    seed, classes = job.settings["seed"], len(data.classes)
    # Caltech-256's training images are stored larger than its test images, to be cropped to them.
    sides = [split.images[:1].shape[2] for split in (data.train, data.tests["test"])]
    trim = 0 if settings.phases else sides[0] - sides[1]
    with seeded_weights(seed):
        model = _initial_classifier(job, network, data)
        files = job.inputs | job.source_paths
        resources = Resources(job.device, model.mean, files, classes, model.channels, model.std)
        crop_flip: Transform = CropFlip(settings.crop_padding, settings.flip, trim)
        if settings.least_area:
            crop_flip = ResizedCropFlip(settings.least_area, sides[1], settings.flip)
        unchanged = None if settings.phases else data.train.images  # a phase's loader crops them
        offline, transforms, objective = Pipeline.build(
            job.settings, resources, crop_flip, unchanged, settings.epochs
        )
    task = Task(model, objective or plain)
    task.to(job.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    model.take_fast_path()
    train = data.train.to(job.device)
    for transform in offline:
        train = _transformed_once(train, transform, classes, seed)
    return Training(
        task, transforms, settings, classes, seed, job.checkpoints, resources.progress
    ), train


def _initial_classifier(job: Job, network: ModelSettings, data: Dataset) -> Classifier:
    model, mean, std = build_classifier(network, len(data.classes)), network.mean, network.std
    if job.settings.get("pretrained"):
        weights, expected = storage.load(job.inputs["pretrained"], "pretrained")
        import_module(network.module).load_backbone(model, weights)
        mean, std = mean or expected["mean"], std or expected["std"]
    model.mean, model.std = input_moments(data, mean, std)
    return model


def _at_hand(images: Images, device: torch.device) -> Images:
    """Returns the test images, moved to the GPU once if they take little of its memory."""
    if device.type == "cuda" and isinstance(images, Tensor):
        return images.to(device) if images.nbytes < gpu_bytes(device) / 16 else images
    return images


def _transformed_once(split: Split, transform: Transform, classes: int, seed: int) -> Split:
    rng = stream(seed, "offline")

    def transformed(images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        made = transform(Batch(to_float(images), one_hot(labels, classes).float()), rng)
        has_grown = len(made.images) > len(images)
        return to_uint8(made.images), made.targets.argmax(1) if has_grown else labels

    made = map(transformed, chunks(split.images, CHUNK), split.labels.split(CHUNK))
    return Split(*map(torch.cat, zip(*made, strict=True)))
