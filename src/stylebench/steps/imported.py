"""Takes the encoder or the decoder out of a trained stylizer's file, in place of making it."""

from stylebench.steps.job import Job, Stats
from stylebench.steps.judging import fetch_judge_if_online
from stylebench.style.stylizer import Stylizer, load_stylizer


def run(job: Job) -> Stats:
    stylizer = load_stylizer(job.source_paths["stylizer"], job.device)
    # A distilled stylizer's file holds the exact one too.
    exact = next(part for part in stylizer.modules() if isinstance(part, Stylizer))
    if job.settings["part"] == "encoder":
        exact.encoder.save(job.output)
    else:
        exact.save_decoder(job.output)
        fetch_judge_if_online(job)
    return {}
