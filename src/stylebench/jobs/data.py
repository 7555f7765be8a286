"""Prepares the data set."""

from importlib import import_module

from stylebench.data.dataset import Dataset
from stylebench.jobs.job import Findings, Job
from stylebench.spec.data import DataSettings


def run(job: Job) -> Findings:
    settings = DataSettings(**job.settings["data"])
    whole: Dataset = import_module(f"stylebench.data.{settings.name}").read(job.data_dir)
    data = whole.subset(settings.train_per_class, settings.test_per_class)
    data.save(job.output)
    return {name: len(split.labels) for name, split in {"train": data.train, **data.tests}.items()}
