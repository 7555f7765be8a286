"""Chooses one seed's style bank."""

from stylebench.core import storage
from stylebench.core.pixels import resample
from stylebench.core.streams import stream
from stylebench.data.dataset import Dataset
from stylebench.spec.style import BankSettings
from stylebench.steps.job import Job, Stats
from stylebench.style.bank import choose_rows


def run(job: Job) -> Stats:
    given = job.settings
    train = Dataset.load(job.inputs["data"]).train
    losses = None
    if "losses" in job.inputs:
        losses = storage.load(job.inputs["losses"], "losses").tensors["losses"]
    rng = stream(given["seed"], "bank")
    rows = choose_rows(train.labels, BankSettings(**given["bank"]), rng, losses)
    images = train.images[rows]
    if given["side"]:  # styles from elsewhere take the size of the data
        images = resample(images, [given["side"]] * 2)
    storage.save(job.output, "bank", {"rows": rows, "images": images, "labels": train.labels[rows]})
    return {}
