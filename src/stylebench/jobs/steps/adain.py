"""Converts one of the published AdaIN files, in place of making that part of the network."""

from stylebench.jobs.steps.job import Findings, Job
from stylebench.style.published import load_published
from stylebench.style.stylizer import Stylizer
from stylebench.style.vgg import Encoder


def run(job: Job) -> Findings:
    if "encoder" in job.places:
        encoder = Encoder("vgg19")
        load_published(encoder, job.places["encoder"], "style.adain.encoder")
        encoder.save(job.output)
    else:
        pair = Stylizer(Encoder.load(job.inputs["encoder"], job.device), "relu4_1", None, "float32")
        load_published(pair.decoder, job.places["decoder"], "style.adain.decoder")
        pair.save_decoder(job.output)
    return {}
