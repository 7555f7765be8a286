"""Stores a classifier's answers under FGSM, as (epsilons, N) for each `<epoch>/<split>`."""

import torch

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.evaluate.attacks import classes_under, fgsm
from stylebench.steps.job import Job, Stats, classifier_of


def run(job: Job) -> Stats:
    tests = Dataset.load(job.inputs["data"]).tests
    predicted = {}
    for epoch, epsilons in job.settings["epsilons"].items():
        model = classifier_of(job, epoch)
        predicted[epoch] = {
            name: torch.stack([classes_under(fgsm(model, e), model, split) for e in epsilons])
            for name, split in tests.items()
        }
    storage.save(job.output, "fgsm", storage.joined(predicted))
    return {}
