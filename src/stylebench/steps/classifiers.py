"""The networks that a run leaves: that of its `last` epoch, and that of its `best` test epoch."""

from stylebench.models.classifier import Classifier, load_classifier
from stylebench.steps.job import Job
from stylebench.store.layout import BEST_EPOCH


def classifier_of(job: Job, epoch: str = "last") -> Classifier:
    path = job.inputs["train"]
    model = load_classifier(path if epoch == "last" else path.with_name(BEST_EPOCH), job.device)
    model.take_fast_path()
    return model
