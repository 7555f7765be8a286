"""Prepares a data set that fits in memory."""

from importlib import import_module

from stylebench.data.dataset import Dataset
from stylebench.steps.job import Job, Stats


def run(job: Job) -> Stats:
    given = job.settings["data"]
    whole: Dataset = import_module(f"stylebench.data.{given['name']}").read(
        job.source_paths["source"]
    )
    data = whole.subset(given.get("train_per_class"), given.get("test_per_class"))
    data.save(job.output)
    return {name: len(split.labels) for name, split in data.splits.items()}
