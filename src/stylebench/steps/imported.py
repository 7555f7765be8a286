"""Takes the encoder or the decoder out of a trained stylizer's file, in place of making it."""

from stylebench.steps.job import Job, Stats
from stylebench.steps.judging import fetch_judge_if_online
from stylebench.style.pretrained import hub_weights
from stylebench.style.shipped import load_compact
from stylebench.style.stylizer import Stylizer, load_stylizer


def run(job: Job) -> Stats:
    exact = _exact_stylizer(job)
    if job.settings["part"] == "encoder":
        exact.encoder.save(job.output)
    else:
        exact.save_decoder(job.output)
        fetch_judge_if_online(job)
    return {}


def _exact_stylizer(job: Job) -> Stylizer:
    path = job.source_paths["stylizer"]
    if architecture := job.settings.get("shipped"):
        vgg = job.source_paths.get("weights") or hub_weights(architecture)
        return load_compact(path, vgg, job.device)
    # A distilled stylizer's file holds the exact one too.
    parts = load_stylizer(path, job.device).modules()
    return next(part for part in parts if isinstance(part, Stylizer))
