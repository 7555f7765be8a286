"""Reads a user's own images, and notes each one that is left out."""

import json
import logging
from functools import partial

import torch

from stylebench.data.own import as_dataset, rewrite_squares, subset, write_squares
from stylebench.data.raw import RawImages
from stylebench.errors import StylebenchError
from stylebench.files import write_text
from stylebench.sources.data_dir import PIXELS
from stylebench.sources.reading import as_seen, as_square, each_source, read_all
from stylebench.sources.selection import MIN_KEPT_BY_A_CROP, select
from stylebench.sources.survey import survey
from stylebench.steps.job import Job, Stats
from stylebench.store.content import survey_fingerprint
from stylebench.store.layout import COPIES, PATHS, SKIPPED

log = logging.getLogger(__name__)


def run(job: Job) -> Stats:
    given, pixels = job.settings["data"], job.output.with_name(PIXELS)
    domains, side = (given.get("sources", ()), given.get("targets", ())), given["size"]
    found = survey(job.source_paths["source"], given["label"], given["splits"], *domains)
    square = partial(as_square, side=side, fit=given["fit"] or "crop")
    threads = torch.get_num_threads()
    log.info("reading %d images", len(found.items))
    reads = write_squares(read_all(found.items, threads, square), pixels, side)
    selection = select(
        found, reads, given["test_share"], given["split_seed"], given["copies"], threads
    )
    selection.refuse_unusable()
    if not given["fit"] and (kept := selection.kept_by_a_crop(reads)) < MIN_KEPT_BY_A_CROP:
        raise StylebenchError(
            f"The centre square would keep only {kept:.0%} of these images. Set data.fit to "
            "`stretch` or `pad` to keep them whole, or to `crop` if that is meant."
        )
    within = given["range"] or selection.range_of(reads)
    deep = [index for index, read in enumerate(reads) if read.extremes]
    items = [found.items[index] for index in deep]
    again = each_source(items, threads, lambda source: square(as_seen(source, within)).tobytes())
    rewrite_squares(zip(deep, again, strict=True), pixels)
    if survey_fingerprint(found) != job.settings["source"]:
        raise StylebenchError(f"{found.root} changed while the workflow ran. Start it again.")
    most = {n: given[f"{'train' if n == 'train' else 'test'}_per_class"] for n in selection.splits}
    images = RawImages(pixels, torch.arange(len(reads)), side)
    selection = subset(found, selection, most)
    data = as_dataset(found, selection, images, given["stream"])
    data.save(job.output)
    for file, of_image in ((COPIES, selection.groups.get), (PATHS, found.name_of)):
        by_split = {name: list(map(of_image, rows)) for name, rows in selection.splits.items()}
        write_text(job.output.with_name(file), json.dumps(by_split))
    if not given["stream"]:
        pixels.unlink()
    for path, reason in selection.skipped:
        log.debug("left out %s: %s", path, reason)
    write_text(job.output.with_name(SKIPPED), json.dumps(selection.skipped))
    counts = {name: len(split.labels) for name, split in data.splits.items()}
    return counts | ({"range": within} if deep else {})
