"""Stores a classifier's logits for every test image."""

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.evaluate.predict import predict
from stylebench.jobs.job import Findings, Job
from stylebench.models.classifier import load_classifier


def run(job: Job) -> Findings:
    model = load_classifier(job.inputs["train"], job.device)
    tests = Dataset.load(job.inputs["data"]).tests
    logits = {name: predict(model, split.images) for name, split in tests.items()}
    storage.save(job.output, "clean", logits)
    return {}
