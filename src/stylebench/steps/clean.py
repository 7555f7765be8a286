"""Stores a classifier's logits for every test image, as `<epoch>/<split>`."""

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.evaluate.calibration import calibration_gaps
from stylebench.evaluate.predict import hits, predict
from stylebench.steps.job import Job, Scores, Stats, Tested, classifier_of, marks


def run(job: Job) -> Stats:
    tests = Dataset.load(job.inputs["data"]).tests
    logits = {}
    for epoch in job.settings["epochs"]:
        model = classifier_of(job, epoch)
        logits[epoch] = {name: predict(model, split.images) for name, split in tests.items()}
    storage.save(job.output, "clean", storage.joined(logits))
    return {}


def score(tested: Tested) -> Scores:
    yield from (marks(hits(tested.results, tested.labels, top)) for top in (1, 5))
    yield calibration_gaps(tested.results, tested.labels)
