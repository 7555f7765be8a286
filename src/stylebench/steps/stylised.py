"""Stylises every test image once a round. The result lists shards of (rounds, n, 3, H, W).

The views depend on the bank and not on a classifier, so all methods with that bank share them.
"""

from stylebench.core import storage
from stylebench.data.dataset import Dataset
from stylebench.steps.job import Job, Stats
from stylebench.steps.restyling import shards_of

SHARD = 512


def run(job: Job) -> Stats:
    data = Dataset.load(job.inputs["data"])
    shards: dict[str, list[str]] = {name: [] for name in data.tests}
    for name, views in shards_of(job, data, job.settings, SHARD):
        shards[name].append(f"{name}-{len(shards[name]):04d}.safetensors")
        storage.save(job.output.with_name(shards[name][-1]), "copies", {"copies": views})
    storage.save(job.output, "stylised", {}, shards=shards)
    return {}
