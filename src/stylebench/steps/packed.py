"""Resizes ImageNet once, for streaming."""

from stylebench.data.imagenet import pack
from stylebench.spec.data import DataSettings
from stylebench.steps.job import Job, Stats


def run(job: Job) -> Stats:
    data = pack(job.source_paths["source"], DataSettings(**job.settings["data"]), job.output.parent)
    data.save(job.output)
    return {name: len(split.labels) for name, split in data.splits.items()}
