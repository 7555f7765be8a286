"""Makes the data on which settings are chosen. It holds no test image: its `test` is validation."""

import json
from dataclasses import replace

import torch
from torch import Tensor

from stylebench.core.pixels import resample
from stylebench.data.dataset import Dataset, Split, rank_in_class
from stylebench.data.raw import RawImages
from stylebench.errors import StylebenchError
from stylebench.steps.job import Job, Stats
from stylebench.store.layout import COPIES


def run(job: Job) -> Stats:
    data = Dataset.load(job.inputs["data"])
    train, validation = data.train, data.tests.get("val")
    if validation is None:
        train, validation = _held_out(job, data)
    if isinstance(train.images, RawImages):
        (link := job.output.with_name(train.images.path.name)).unlink(missing_ok=True)
        link.hardlink_to(train.images.path)
    Dataset(data.classes, train, {"test": validation}).save(job.output)
    return {"train": len(train.labels), "val": len(validation.labels)}


def _held_out(job: Job, data: Dataset) -> tuple[Split, Split]:
    """Returns the training images without the last `share` of each class, and those."""
    labels, copies = data.train.labels, job.inputs["data"].with_name(COPIES)
    sizes = labels.bincount()
    kept = (sizes - (job.settings["share"] * sizes).round()).clamp(min=1)
    is_held = rank_in_class(labels) >= kept[labels]
    if copies.is_file():  # an image stays with its copies, or it would be recognised
        groups = torch.tensor(json.loads(copies.read_bytes())["train"])
        is_held &= ~torch.isin(groups, groups[~is_held])
    if not is_held.any():
        raise StylebenchError("No training image is left for validation. Raise tuning.share.")
    images, labels = _where(is_held, data.train)
    if isinstance(images, Tensor):  # Caltech-256's training images are larger than its test images
        images = resample(images, data.tests["test"].images[:1].shape[2:])
    return _where(~is_held, data.train), Split(images, labels)


def _where(is_taken: Tensor, split: Split) -> Split:
    images, labels = split
    if isinstance(images, RawImages):
        return Split(replace(images, places=images.places[is_taken]), labels[is_taken])
    return split.take(is_taken)
