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
    data, file = Dataset.load(job.inputs["data"]), job.inputs["data"].with_name(COPIES)
    listed = json.loads(file.read_bytes()) if file.is_file() else {}
    groups = {name: torch.tensor(own) for name, own in listed.items()}  # equal among duplicates
    train, validation = data.train, data.tests.get("val")
    if validation and groups:
        tested = torch.cat([groups[name] for name in data.tests if name != "val"])
        validation = _where(~torch.isin(groups["val"], tested), validation)
    if validation is None or not len(validation.labels):
        train, validation = _held_out(data, job.settings["share"], groups.get("train"))
    if isinstance(train.images, RawImages):
        (link := job.output.with_name(train.images.path.name)).unlink(missing_ok=True)
        link.hardlink_to(train.images.path)
    Dataset(data.classes, train, {"test": validation}).save(job.output)
    sizes = {"train": len(train.labels), "val": len(validation.labels)}
    return sizes | {"held_out": int(train is not data.train)}


def _held_out(data: Dataset, share: float, groups: Tensor | None) -> tuple[Split, Split]:
    """Returns the training images without the last `share` of each class, and those."""
    labels = data.train.labels
    sizes = labels.bincount()
    kept = (sizes - (share * sizes).round()).clamp(min=1)
    is_held = rank_in_class(labels) >= kept[labels]
    if groups is not None:  # an image stays with its duplicates, or it would be recognised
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
