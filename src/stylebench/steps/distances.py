"""Computes each class's style statistics, and the distances between classes; or reads these."""

from functools import partial
from importlib import import_module

import torch

from stylebench.core import storage
from stylebench.core.checks import require_finite
from stylebench.core.chunking import in_chunks
from stylebench.core.hardware import autocast
from stylebench.data.dataset import Dataset, input_moments
from stylebench.spec.style import DistanceSettings
from stylebench.steps.job import Job, Stats
from stylebench.style.distances import class_distances, class_means, style_vectors, with_median
from stylebench.style.resolution import chunks_at_size
from stylebench.style.vgg import Encoder

IMAGES_HELD = 1024
OVERFLOW = (
    "The class statistics are not finite. On a GPU the encoder runs in float16, which these "
    "weights may overflow: set style.distances.precision to float32."
)


def run(job: Job) -> Stats:
    data = Dataset.load(job.inputs["data"])
    if file := job.source_paths.get("distances"):
        # Imported by name, so that computed distances don't depend on the reader's code.
        read = import_module("stylebench.style.distance_files").read_distances
        storage.save(job.output, "distances", {"distances": read(file, data)})
    else:
        storage.save(job.output, "distances", _computed(job, data))
    return {}


def _computed(job: Job, data: Dataset) -> dict[str, torch.Tensor]:
    settings = DistanceSettings(**job.settings["distances"])
    encoder = Encoder.load(job.inputs["encoder"], job.device)
    given = job.settings.get("standardised")
    moments = torch.stack(input_moments(data, *given))[..., None, None] if given else None

    def vectors_of(rows: torch.Tensor) -> torch.Tensor:
        parts = (data.train.images[some] for some in rows.split(IMAGES_HELD))
        chunks = (
            c for part in parts for c in chunks_at_size(part, job.settings["size"], job.device)
        )
        if moments is not None:
            mean, std = moments.to(job.device)
            chunks = ((chunk - mean) / std for chunk in chunks)
        with autocast(job.device, settings.precision, stylising=True):
            vectors = torch.cat([in_chunks(partial(style_vectors, encoder), [c]) for c in chunks])
        require_finite(vectors, OVERFLOW)
        return vectors.cpu()

    statistics = class_means(vectors_of, data.train.labels, len(data.classes))
    distances = with_median(class_distances(statistics), settings.median)
    return {"statistics": statistics, "distances": distances}
