"""Prepares the data set."""

from stylebench.data import cifar
from stylebench.data.digits import painted_digits
from stylebench.jobs.job import Findings, Job
from stylebench.plan.sources import parquet_shards
from stylebench.spec.data import DataSettings


def run(job: Job) -> Findings:
    settings = DataSettings(**job.settings["data"])
    if settings.name == "digits":
        whole = painted_digits()
    elif shards := parquet_shards(job.data_dir, settings.name):
        whole = cifar.from_parquet(shards)
    else:
        whole = cifar.from_archive(job.data_dir)
    data = whole.subset(settings.train_per_class, settings.test_per_class)
    data.save(job.output)
    return {name: len(split.labels) for name, split in {"train": data.train, **data.tests}.items()}
