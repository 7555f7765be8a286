"""Resizes ImageNet once, for streaming."""

from stylebench.data.imagenet import pack
from stylebench.jobs.steps.job import Findings, Job
from stylebench.spec.data import DataSettings


def run(job: Job) -> Findings:
    data = pack(job.places["source"], DataSettings(**job.settings["data"]), job.output.parent)
    data.save(job.output)
    return {name: len(split.labels) for name, split in data.splits.items()}
