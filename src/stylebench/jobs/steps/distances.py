"""Computes each class's style statistics, and the distances between classes."""

import torch

from stylebench.core import storage
from stylebench.core.hardware import autocast
from stylebench.data.dataset import Dataset
from stylebench.jobs.steps.job import Findings, Job
from stylebench.spec.style import DistanceSettings
from stylebench.style.distances import class_distances, class_means, style_vectors, with_median
from stylebench.style.resolution import chunks_at_size
from stylebench.style.vgg import Encoder

IMAGES_HELD = 1024


def run(job: Job) -> Findings:
    settings = DistanceSettings(**job.settings["distances"])
    data = Dataset.load(job.inputs["data"])
    encoder = Encoder.load(job.inputs["encoder"], job.device)

    def vectors_of(rows: torch.Tensor) -> torch.Tensor:
        parts = (data.train.images[some] for some in rows.split(IMAGES_HELD))
        chunks = (
            c for part in parts for c in chunks_at_size(part, job.settings["size"], job.device)
        )
        with autocast(job.device, settings.precision):
            return torch.cat([style_vectors(encoder, chunk).cpu() for chunk in chunks])

    statistics = class_means(vectors_of, data.train.labels, len(data.classes))
    distances = with_median(class_distances(statistics), settings.median)
    storage.save(job.output, "distances", {"statistics": statistics, "distances": distances})
    return {}
