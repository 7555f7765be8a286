"""Stores a classifier's answers under FGSM, as (epsilons, N) for each test split."""

import torch

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.evaluate.attacks import classes_under_fgsm
from stylebench.jobs.job import Findings, Job
from stylebench.models.classifier import load_classifier


def run(job: Job) -> Findings:
    model = load_classifier(job.inputs["train"], job.device).requires_grad_(False)
    epsilons = job.settings["epsilons"]
    predicted = {
        name: torch.stack([classes_under_fgsm(model, split, epsilon) for epsilon in epsilons])
        for name, split in Dataset.load(job.inputs["data"]).tests.items()
    }
    storage.save(job.output, "fgsm", predicted, epsilons=epsilons)
    return {}
