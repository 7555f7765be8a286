"""Stores each training image's loss under a trained baseline, for min-loss and max-loss banks."""

from torch.nn.functional import cross_entropy

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.evaluate.predict import predict
from stylebench.steps.job import Job, Stats, classifier_of


def run(job: Job) -> Stats:
    images, labels = Dataset.load(job.inputs["data"]).train
    # In float32, the easiest images would all tie at a loss of 0.
    logits = predict(classifier_of(job), images).double()
    storage.save(job.output, "losses", {"losses": cross_entropy(logits, labels, reduction="none")})
    return {}
