"""Checks a step's decoder. This computes no result, so it is no part of any step's name."""

import logging
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor
from torchvision.utils import save_image

from stylebench.core.pixels import to_float
from stylebench.errors import StylebenchError
from stylebench.sources.hub import NotDownloaded
from stylebench.steps.job import Job, Stats
from stylebench.store.judge import stored_judge
from stylebench.store.layout import REFUSED, SIDE_BY_SIDE
from stylebench.style.judge import Judge
from stylebench.style.quality import Pictures, measure
from stylebench.style.stylizer import Stylizer
from stylebench.style.verdict import Quality
from stylebench.style.vgg import SHALLOW

# A pretraining stops after PATIENCE bad checks in a row, so a spike of its loss does not end it.
FIRST_CHECK, CHECK_EVERY, PATIENCE = 2000, 500, 3
SHOWN = 12

log = logging.getLogger(__name__)


class Check:
    """Judges `stylizer` on uint8 `images`. It draws no random number and changes no weight."""

    def __init__(self, job: Job, stylizer: Stylizer, images: Tensor) -> None:
        self.judge = Judge(_judges_file(job), job.device)
        self.stylizer, self.images = stylizer, to_float(images, job.device)
        self.folder, self.times_behind = job.output.parent, 0

    def measured(self) -> Quality:
        """Returns the present quality, and leaves a picture of it in the step's folder."""
        pictures = Pictures.of(self.stylizer, self.images)
        shown = [row[:SHOWN] for row in pictures]
        save_image(torch.cat(shown), self.folder / SIDE_BY_SIDE, nrow=len(shown[0]))
        quality = measure(self.judge, pictures, self.stylizer.depth in SHALLOW)
        log.info("the decoder %s", quality.summary)
        return quality

    def stop_if_hopeless(self, step: int, steps: int) -> None:
        if step % CHECK_EVERY or not FIRST_CHECK <= step < steps:
            return
        quality = self.measured()
        self.times_behind = self.times_behind + 1 if quality.is_behind(step, steps) else 0
        if self.times_behind >= PATIENCE:
            raise self._refusal(quality, f"Stopped after step {step} of {steps}, too far behind. ")

    def passed(self) -> Stats:
        """Returns the measures of a decoder that keeps the content, and refuses any other."""
        if not (quality := self.measured()).keeps_content:
            raise self._refusal(quality)
        return quality._asdict()

    def _refusal(self, quality: Quality, opening: str = "") -> StylebenchError:
        self.stylizer.save(self.folder / REFUSED)
        return StylebenchError(
            f"{opening}The decoder {quality.summary} Raise style.decoder.steps, change "
            "style.size, or choose a shallower style.depth; if the similarity stays near 0, lower "
            f"style.decoder.learning_rate. Its pictures are in {self.folder / SIDE_BY_SIDE}. To "
            f"use it as it is, set style.weights to a copy of {self.folder / REFUSED}."
        )


def judged(job: Job, stylizer: Stylizer, images: Tensor) -> Stats:
    """Returns the stylizer's measures. Only a decoder that was pretrained here can be refused."""
    if job.inputs["decoder"].stem == "decoder":  # a result's file is named after its step's kind
        return Check(job, stylizer, images).passed()
    try:
        return Check(job, stylizer, images).measured()._asdict()
    except NotDownloaded as error:
        log.warning("the decoder is not measured. %s", error)
        return {}


def fetch_judge_if_online(job: Job) -> None:
    """For the local steps that read a user's weights, which must work without the judge too."""
    with suppress(NotDownloaded):
        _judges_file(job)


def _judges_file(job: Job) -> Path:
    return job.source_paths.get("judge") or stored_judge(job.source_paths.get("downloaded_judge"))
