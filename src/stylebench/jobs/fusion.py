"""Stores a classifier's logits for the stylised copies, as (rounds, N, classes) for each split."""

import torch

from stylebench.core import storage
from stylebench.evaluate.predict import predict
from stylebench.jobs.job import Findings, Job
from stylebench.models.classifier import load_classifier


def run(job: Job) -> Findings:
    model = load_classifier(job.inputs["train"], job.device)
    logits = {
        name: torch.stack([predict(model, images) for images in rounds])
        for name, rounds in storage.load(job.inputs["stylised"], "stylised").tensors.items()
    }
    storage.save(job.output, "fusion", logits)
    return {}
