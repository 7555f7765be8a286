"""Prepares a data set that fits in memory."""

from importlib import import_module

from stylebench.data.dataset import Dataset
from stylebench.steps.job import Job, Stats


def run(job: Job) -> Stats:
    given = job.settings["data"]
    further = {name: path for name, path in job.source_paths.items() if name != "source"}
    read = import_module(f"stylebench.data.{given['name']}").read
    whole: Dataset = read(job.source_paths["source"], **further)
    data = whole.subset(given.get("train_per_class"), given.get("test_per_class"))
    data.save(job.output)
    return {name: len(split.labels) for name, split in data.splits.items()}
