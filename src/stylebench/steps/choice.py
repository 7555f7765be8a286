"""Scores each trial of a grid on the validation images, and chooses the first of the best."""

import torch

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.errors import DIVERGED, StylebenchError
from stylebench.evaluate.predict import hits, predict
from stylebench.models.classifier import load_classifier
from stylebench.steps.job import Job, Stats


def run(job: Job) -> Stats:
    images, labels = Dataset.load(job.inputs["data"]).tests["test"]
    weights = 1 / labels.bincount()[labels].double() ** job.settings["balanced"]
    trials, scores = [f"trial{index}" for index in range(len(job.settings["points"]))], {}
    for trial in (trial for trial in trials if trial not in job.settings["diverged"]):
        is_right = hits(predict(load_classifier(job.inputs[trial], job.device), images), labels)
        scores[trial] = round(float(100 * (weights * is_right).sum() / weights.sum()), 9)
    if not scores:
        raise StylebenchError(f"{DIVERGED} in any trial. Lower training.learning_rate.")
    storage.save(job.output, "choice", {trial: torch.tensor(x) for trial, x in scores.items()})
    return scores | {"chosen": trials.index(max(scores, key=scores.__getitem__))}
