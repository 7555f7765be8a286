"""Joins encoder and decoder at an experiment's resolution, and judges them on its images."""

from stylebench.data.dataset import Dataset
from stylebench.steps.job import Job, Stats
from stylebench.steps.judging import judged
from stylebench.style.pretraining import held_out_count
from stylebench.style.stylizer import Stylizer


def run(job: Job) -> Stats:
    pair = job.inputs["encoder"], job.inputs["decoder"]
    stylizer = Stylizer.from_pair(*pair, **job.settings).to(job.device)
    images = Dataset.load(job.inputs["data"]).train.images
    stats = judged(job, stylizer, images[: held_out_count(len(images))])
    stylizer.save(job.output)
    return stats
