"""Stores a classifier's logits for every test image, as `<epoch>/<split>`."""

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.evaluate.predict import predict
from stylebench.steps.job import Job, Stats, classifier_of


def run(job: Job) -> Stats:
    tests = Dataset.load(job.inputs["data"]).tests
    logits = {}
    for epoch in job.settings["epochs"]:
        model = classifier_of(job, epoch)
        logits[epoch] = {name: predict(model, split.images) for name, split in tests.items()}
    storage.save(job.output, "clean", storage.joined(logits))
    return {}
