"""Converts one of the published AdaIN files, in place of making that part of the network."""

from stylebench.steps.job import Job, Stats
from stylebench.steps.judging import fetch_judge_if_online
from stylebench.style.published import load_published
from stylebench.style.stylizer import Stylizer
from stylebench.style.vgg import Encoder


def run(job: Job) -> Stats:
    if "encoder" in job.source_paths:
        encoder = Encoder("vgg19")
        load_published(encoder, job.source_paths["encoder"], "style.adain.encoder")
        encoder.save(job.output)
    else:
        pair = Stylizer(Encoder.load(job.inputs["encoder"], job.device), "relu4_1", None, "float32")
        load_published(pair.decoder, job.source_paths["decoder"], "style.adain.decoder")
        pair.save_decoder(job.output)
        fetch_judge_if_online(job)
    return {}
