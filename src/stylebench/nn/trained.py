"""A study's trained networks, and what they made of each test image."""

import json
from pathlib import Path

import pandas as pd
import torch

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.models import classifier
from stylebench.nn.base import Source
from stylebench.store.layout import PATHS
from stylebench.store.trained import find_trained


def load_classifier(
    results: Source, method: str, seed: int | None = None, experiment: str | None = None
) -> classifier.Classifier:
    """Returns a run's network after its last epoch: on the CPU, frozen and in evaluation mode.

    It takes (N, 3, `size`, `size`) images in [0, 1], and gives a logit for each of its `classes`.
    """
    run = find_trained(Path(results), method, seed, experiment)
    model = classifier.load_classifier(run.result("train"), torch.device("cpu"))
    data = Dataset.load(run.result("data"))
    vars(model).update(classes=data.classes, size=data.tests["test"].images[:1].shape[2])
    return model


def load_predictions(
    results: Source, method: str, seed: int | None = None, experiment: str | None = None
) -> pd.DataFrame:
    """Returns a row for each test image: `split`, `path`, `label`, `predicted` and `confidence`.

    Only a user's own images have a `path`. Every run on the same data has the same rows.
    """
    run = find_trained(Path(results), method, seed, experiment)
    logits, data_file = storage.load(run.result("clean")).tensors, run.result("data")
    data, listing = Dataset.load(data_file), data_file.with_name(PATHS)
    paths = json.loads(listing.read_bytes()) if listing.is_file() else {}
    classes, frames = pd.Index(data.classes), []
    for name, split in data.tests.items():
        own = logits[f"last/{name}"]
        columns = {
            "split": name,
            "path": paths.get(name),
            "label": classes[split.labels.numpy()],
            "predicted": classes[own.argmax(1).numpy()],
            "confidence": own.softmax(1).amax(1).numpy(),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)
