"""Reads a user's own images, and notes each one that is left out."""

import json
import logging

import torch

from stylebench.data.own import as_dataset, write_squares
from stylebench.data.raw import FILE_NAME, RawImages
from stylebench.errors import StylebenchError
from stylebench.files import write_text
from stylebench.folders.reading import read_all
from stylebench.folders.selection import select
from stylebench.folders.survey import survey
from stylebench.jobs.steps.job import Findings, Job
from stylebench.plan.layout import SKIPPED
from stylebench.plan.sources import survey_fingerprint

log = logging.getLogger(__name__)


def run(job: Job) -> Findings:
    given, pixels = job.settings["data"], job.output.with_name(FILE_NAME)
    found, side = survey(job.places["source"], given["label"]), given["size"]
    log.info("reading %d images", len(found.items))
    reads = write_squares(read_all(found.items, torch.get_num_threads(), side), pixels, side)
    if survey_fingerprint(found) != job.settings["source"]:
        raise StylebenchError(f"{found.root} changed while the workflow ran. Start it again.")
    selection = select(found, reads, given["test_share"], given["split_seed"])
    selection.refuse_unusable()
    most = {n: given[f"{'train' if n == 'train' else 'test'}_per_class"] for n in selection.splits}
    images = RawImages(pixels, torch.arange(len(reads)), side)
    data = as_dataset(found, selection, images, most, given["stream"])
    data.save(job.output)
    if not given["stream"]:
        pixels.unlink()
    for path, reason in selection.skipped:
        log.debug("left out %s: %s", path, reason)
    write_text(job.output.with_name(SKIPPED), json.dumps(selection.skipped))
    return {name: len(split.labels) for name, split in data.splits.items()}
