"""Stores a network that was trained elsewhere as a run's weights, for the evaluations to read."""

from stylebench.data.dataset import Dataset
from stylebench.models.classifier import save_classifier
from stylebench.models.exchange import from_checkpoint
from stylebench.spec.training import ModelSettings
from stylebench.steps.job import Job, Stats


def run(job: Job) -> Stats:
    network, classes = (
        ModelSettings(**job.settings["model"]),
        Dataset.load(job.inputs["data"]).classes,
    )
    model = from_checkpoint(network, job.source_paths["weights"], classes, job.settings["outputs"])
    save_classifier(job.output, model.state_dict(), network, len(classes))
    return {}
