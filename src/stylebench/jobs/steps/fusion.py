"""Stores the logits of the stylised copies, as (rounds, N, classes) for each `<epoch>/<split>`."""

import torch

from stylebench.core import storage
from stylebench.core.hardware import autocast
from stylebench.core.pixels import resample
from stylebench.evaluate.batching import batch_size
from stylebench.evaluate.predict import predict
from stylebench.jobs.steps.classifiers import classifier_of
from stylebench.jobs.steps.job import Findings, Job


def run(job: Job) -> Findings:
    index = job.inputs["stylised"]
    details = storage.load(index, "stylised").details
    logits = {}
    for epoch in job.settings["epochs"]:
        model, most = classifier_of(job, epoch), 0
        for split, shards in details["shards"].items():
            parts = []
            for shard in shards:
                rounds = storage.load(index.with_name(shard), "copies").tensors["copies"]
                copies = (resample(images, details["shape"]) for images in rounds)
                with autocast(job.device, job.settings["precision"]):
                    most = most or batch_size(model, resample(rounds[0, :1], details["shape"]))
                    parts.append(torch.stack([predict(model, x, most=most) for x in copies]))
            logits[f"{epoch}/{split}"] = torch.cat(parts, 1)
    storage.save(job.output, "fusion", logits)
    return {}
