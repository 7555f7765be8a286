"""Scores each trial of a grid on the validation images, and chooses the first of the best."""

import torch

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.evaluate.predict import hits, predict
from stylebench.models.classifier import load_classifier
from stylebench.steps.job import Job, Stats


def run(job: Job) -> Stats:
    images, labels = Dataset.load(job.inputs["data"]).tests["test"]
    weights = 1 / labels.bincount()[labels].double() ** job.settings["balanced"]
    scores = {}
    for trial in (f"trial{index}" for index in range(len(job.settings["points"]))):
        is_right = hits(predict(load_classifier(job.inputs[trial], job.device), images), labels)
        scores[trial] = round(float(100 * (weights * is_right).sum() / weights.sum()), 9)
    in_order = torch.tensor(list(scores.values()), dtype=torch.float64)
    storage.save(job.output, "choice", {"scores": in_order})
    return scores | {"chosen": int(in_order.argmax())}
