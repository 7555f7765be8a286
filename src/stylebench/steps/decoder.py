"""Pretrains the decoder, and stores it only if it keeps the content."""

import logging

import torch

from stylebench.core.streams import seeded_weights
from stylebench.data.dataset import Dataset
from stylebench.spec.style import DecoderSettings
from stylebench.steps.job import Job, Stats
from stylebench.steps.judging import Check
from stylebench.style.pretraining import held_out_count, pretrain
from stylebench.style.stylizer import Stylizer
from stylebench.style.vgg import Encoder

log = logging.getLogger(__name__)


def run(job: Job) -> Stats:
    given = job.settings
    settings = DecoderSettings(**given["decoder"])
    encoder = Encoder.load(job.inputs["encoder"], job.device)
    with seeded_weights(0):
        stylizer = Stylizer(encoder, given["depth"], given["size"], given["precision"])
    stylizer.to(job.device)
    if job.device.type == "cuda":
        stylizer.to(memory_format=torch.channels_last)
    # It is judged on training images that it never saw; test images play no part in it.
    images = Dataset.load(job.inputs["data"]).train.images
    held_out = held_out_count(len(images))
    check = Check(job, stylizer, images[:held_out])
    for step, loss in pretrain(stylizer, images, settings, job.checkpoints, held_out):
        log.info("step %d/%d, loss %.3f", step, settings.steps, loss)
        check.stop_if_hopeless(step, settings.steps)
    stats = check.passed()
    stylizer.save_decoder(job.output)
    return stats
