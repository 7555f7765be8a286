"""Times the base test, and a whole test with one round of fusion (STDA-inf, Table 6)."""

import time

from torch import Tensor

from stylebench.core.pixels import to_float, to_uint8
from stylebench.core.streams import stream
from stylebench.data.dataset import Dataset
from stylebench.data.images import chunks
from stylebench.evaluate.batching import batch_size
from stylebench.evaluate.predict import CHUNK, predict
from stylebench.steps.job import Job, Stats, classifier_of
from stylebench.style.bank import Bank
from stylebench.style.stylizer import load_stylizer


def run(job: Job) -> Stats:
    model, stylizer = classifier_of(job), load_stylizer(job.inputs["stylizer"], job.device)
    bank, rng = Bank.load([job.inputs["bank"]], stylizer, job.device), stream(0, "timing")
    images = Dataset.load(job.inputs["data"]).tests["test"].images
    most = batch_size(model, images[:1])

    # `predict` brings its answer to the host, so a GPU has finished when these return.
    def test(chunk: Tensor) -> None:
        predict(model, chunk, most=most)

    def fusion(chunk: Tensor) -> None:
        test(chunk)
        test(to_uint8(stylizer(to_float(chunk, job.device), bank.draw(len(chunk), rng))))

    # A warm-up at both sizes, since a GPU tries its algorithms on each new shape.
    for count in {CHUNK, len(images) % CHUNK or CHUNK}:
        fusion(images[:count])
    stats = {}
    for name, work in {"test_seconds": test, "fusion_seconds": fusion}.items():
        began = time.perf_counter()
        for chunk in chunks(images, CHUNK):
            work(chunk)
        stats[name] = time.perf_counter() - began
    return stats
