"""Stores a classifier's answers under PGD, as (epsilons, N) for each `<epoch>/<split>`."""

import torch

from stylebench.core import storage
from stylebench.core.streams import seed_dropout, stream
from stylebench.data.dataset import Dataset
from stylebench.evaluate.attacks import classes_under, pgd
from stylebench.steps.job import Job, Stats, classifier_of


def run(job: Job) -> Stats:
    given, tests = job.settings, Dataset.load(job.inputs["data"]).tests
    predicted = {}
    for epoch in given["epochs"]:
        model = classifier_of(job, epoch)
        for name, split in tests.items():
            answers = []
            for epsilon in given["epsilons"]:
                seed_dropout(job.device, stream(0, f"pgd/{name}"))  # for the random start
                attack = pgd(model, epsilon, given["steps"])
                answers.append(classes_under(attack, model, split, given["images"]))
            predicted[f"{epoch}/{name}"] = torch.stack(answers)
    storage.save(job.output, "pgd", predicted)
    return {}
