"""Stores which cue a classifier follows in each cue-conflict image, as `<epoch>/test`."""

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.evaluate.shape_bias import cues_followed
from stylebench.steps.job import Job, Stats, classifier_of


def run(job: Job) -> Stats:
    conflicts = Dataset.load(job.inputs["cue_conflict"]).train
    followed = {
        f"{epoch}/test": cues_followed(classifier_of(job, epoch), conflicts)
        for epoch in job.settings["epochs"]
    }
    storage.save(job.output, "shape_bias", followed)
    return {}
