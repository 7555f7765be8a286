"""Time and peak memory of each step, at the reduced CIFAR-100 study's data and at ten times it.

    python benchmarks/scaling.py

The images are crops of scikit-learn's two photographs, in Parquet.
"""

import io
import subprocess
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image
from sklearn.datasets import load_sample_images

from stylebench.plan.graph import plan_study
from stylebench.runner.command import job_command
from stylebench.spec.load import load_study

SMALL_STUDY = Path(__file__).parents[1] / "config" / "cifar100-small.yaml"
SIZES = (10_000, 100_000)
SHORT = {
    "stylizer": "distilled",
    "decoder": {"steps": 200},
    "student": {"steps": 200, "least_db": 0},
}


def write_images(path: Path, count: int) -> None:
    photos, rng = load_sample_images().images, np.random.default_rng(0)

    def crop(index: int) -> dict[str, bytes]:
        top, left = divmod(index // 2, 600)
        Image.fromarray(photos[index % 2][top : top + 32, left : left + 32]).save(
            file := io.BytesIO(), "BMP"
        )
        return {"bytes": file.getvalue()}

    images = [crop(index) for index in rng.permutation(2 * 390 * 600)[:count]]
    pq.write_table(pa.table({"image": images, "label": np.arange(count) % 100}), path)


def measure(count: int) -> dict[str, tuple[float, float]]:
    """Seconds and MB, by step."""
    write_images(Path("train.parquet"), count * 11 // 10)
    data = {"folder": "train.parquet", "size": 32, "test_share": 1 / 11, "train_per_class": None}
    overrides = {"seeds": [0], "data": data, "training": {"epochs": 1}, "style": SHORT}
    plan = plan_study(load_study([SMALL_STUDY], overrides))
    (run,) = (run for run in plan.runs if run.method == "stylecutmix")
    found = {}
    for step in plan.lineage([run.steps["clean"]]):
        command = [*job_command(plan.save(plan.snapshot)), step.id]
        # GNU time's own image is small; a child of this process would start with our memory.
        began, timed = time.perf_counter(), ["/usr/bin/time", "-o", "peak", "-f", "%M", *command]
        subprocess.run(timed, check=True, stderr=subprocess.DEVNULL)
        found[step.kind] = time.perf_counter() - began, int(Path("peak").read_text()) / 1000
    return found


if __name__ == "__main__":
    results = []
    for size in SIZES:
        with TemporaryDirectory() as folder, chdir(folder):
            results.append(measure(size))
    print(f"{'step':10}{'seconds':>22}{'peak MB':>24}")
    for kind in results[0]:
        (seconds, peak), (later, higher) = (result[kind] for result in results)
        times = f"{seconds:8.1f}{later:7.1f}{later / seconds:6.1f}x"
        print(f"{kind:10}{times}{peak:10.0f}{higher:7.0f}{higher / peak:6.2f}x")
