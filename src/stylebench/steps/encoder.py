"""Normalises the pretrained VGG on training images."""

from stylebench.data.dataset import Dataset
from stylebench.spec.style import EncoderSettings
from stylebench.steps.job import Job, Stats
from stylebench.style.pretrained import hub_weights, normalise, pretrained_encoder
from stylebench.style.resolution import chunks_at_size


def run(job: Job) -> Stats:
    settings = EncoderSettings(**job.settings["encoder"])
    weights = job.source_paths.get("weights") or hub_weights(settings.architecture)
    encoder = pretrained_encoder(settings.architecture, weights).to(job.device)
    images = Dataset.load(job.inputs["data"]).train.images[: settings.calibration_images]
    normalise(encoder, chunks_at_size(images, job.settings["size"], job.device))
    encoder.save(job.output)
    return {"fingerprint": encoder.fingerprint()}
