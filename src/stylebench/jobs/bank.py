"""Chooses one seed's style bank."""

from stylebench.core import storage
from stylebench.core.streams import stream
from stylebench.data.dataset import Dataset
from stylebench.jobs.job import Findings, Job
from stylebench.spec.style import BankSettings
from stylebench.style.bank import choose_rows


def run(job: Job) -> Findings:
    settings = BankSettings(**job.settings["bank"])
    train = Dataset.load(job.inputs["data"]).train
    rows = choose_rows(train.labels, settings.size, stream(job.settings["seed"], "bank"))
    storage.save(job.output, "bank", {"rows": rows, **train.take(rows)._asdict()})
    return {}
