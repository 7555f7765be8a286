"""Joins encoder and decoder at an experiment's resolution, if they work on its images."""

from stylebench.core.pixels import to_float
from stylebench.data.dataset import Dataset
from stylebench.steps.job import Job, Stats
from stylebench.style.quality import judged_count, measure, refuse_collapsed
from stylebench.style.stylizer import Stylizer


def run(job: Job) -> Stats:
    pair = job.inputs["encoder"], job.inputs["decoder"]
    stylizer = Stylizer.from_pair(*pair, **job.settings).to(job.device)
    images = Dataset.load(job.inputs["data"]).train.images
    quality = measure(stylizer, to_float(images[: judged_count(len(images))], job.device))
    refuse_collapsed(quality)
    stylizer.save(job.output)
    return quality._asdict()
