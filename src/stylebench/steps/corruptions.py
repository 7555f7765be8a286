"""Stores which corrupted images a classifier gets right, as (N, corruptions, severities)."""

import torch

from stylebench.core import storage
from stylebench.data.raw import RawImages
from stylebench.evaluate.predict import predict
from stylebench.sources.corruptions import CORRUPTIONS, SEVERITIES, VARIANTS
from stylebench.sources.data_dir import PIXELS
from stylebench.steps.job import Job, Stats, classifier_of

# Images a chunk; each has 75 corrupted views, whose logits are held at once.
IMAGES_AT_A_TIME = 512


def run(job: Job) -> Stats:
    path, results = job.inputs["corrupted"], {}
    labels, details = storage.load(path, "corrupted")
    sizes = [VARIANTS * len(labels[name]) for name in details["splits"]]
    for epoch in job.settings["epochs"]:
        model = classifier_of(job, epoch)
        for name, own in zip(details["splits"], torch.arange(sum(sizes)).split(sizes), strict=True):
            parts = own.split(VARIANTS * IMAGES_AT_A_TIME)
            images = (RawImages(path.with_name(PIXELS), part, details["side"]) for part in parts)
            classes = torch.cat([predict(model, some).argmax(1) for some in images])
            classes = classes.view(-1, len(CORRUPTIONS), len(SEVERITIES))
            results[f"{epoch}/{name}"] = classes == labels[name][:, None, None]
    storage.save(job.output, "corruptions", results)
    return {}
