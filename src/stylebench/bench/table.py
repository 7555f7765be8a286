"""Times a training step of each of the papers' recipes, beside its target on an H100.

`python -m stylebench.bench.table` only fills the compiler's cache, for all networks side by side.
"""

import gc
import math
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch
from torch.nn.functional import one_hot

from stylebench.augment.pipeline import build_parts
from stylebench.bench.setups import random_shard, random_stylizer, training_step
from stylebench.bench.timing import Work, as_in_a_long_run, seconds_of
from stylebench.core import fast_path, storage
from stylebench.core.batch import Batch, Resources
from stylebench.core.checks import Deferred
from stylebench.core.crop_flip import CropFlip
from stylebench.core.hardware import best_device, gpu_bytes
from stylebench.core.pixels import to_float
from stylebench.core.streams import stream
from stylebench.models.classifier import build_classifier
from stylebench.spec.base import Precision
from stylebench.spec.training import ModelSettings

ON_A_CPU = 2  # images a step
BYTES_A_COMPILING_PROCESS = 20e9  # a graph of the largest step, beside its eager warm-up


class TimedRecipe(NamedTuple):
    network: ModelSettings | None  # none for the method alone
    batch_size: int
    side: int
    classes: int
    stylised_at: int | None = None
    crop_flip: CropFlip = CropFlip(4, True)
    optimiser: str = "sgd"
    captures: bool = True


class StepTimes(NamedTuple):
    name: str
    target_ms: float
    recipe: TimedRecipe
    method: dict[str, dict[str, Any]]


RESNET = ModelSettings(name="resnet50")
PYRAMIDNET = TimedRecipe(ModelSettings(name="pyramidnet200"), 64, 32, 100, stylised_at=224)
STL10 = TimedRecipe(ModelSettings(name="resnet50", stem="stl"), 256, 96, 10, optimiser="adam")
CALTECH = TimedRecipe(RESNET, 32, 256, 257, crop_flip=CropFlip(0, True, trim=32))
# One GPU's shard of the batch. It trains under DDP, which is not captured.
IMAGENET = TimedRecipe(RESNET, 112, 224, 1000, crop_flip=CropFlip(0, True), captures=False)
WRN = TimedRecipe(ModelSettings(name="wrn28-10"), 100, 32, 100)
QUICKNET = TimedRecipe(ModelSettings(name="quicknet", width=64), 128, 32, 100)
ROWS = [
    StepTimes("PyramidNet-200", 27, PYRAMIDNET, {}),
    StepTimes("PyramidNet-200 with auto-gamma", 33, PYRAMIDNET, {"stylecutmix_auto": {}}),
    StepTimes(
        "PyramidNet-200 with RandAugment",
        30,
        PYRAMIDNET,
        {"randaugment": {"operations": 3, "magnitude": 4}},
    ),
    StepTimes(
        "StyleCutMix alone", 10, PYRAMIDNET._replace(network=None), {"stylecutmix": {"p": 1}}
    ),
    StepTimes("STL-10 ResNet-50", 29, STL10, {}),
    StepTimes("STL-10 ResNet-50 with STDA", 33, STL10, {"stda": {}}),
    StepTimes("Caltech-256 ResNet-50", 7.5, CALTECH, {}),
    StepTimes("ImageNet ResNet-50", 22, IMAGENET, {}),
    StepTimes("ImageNet ResNet-50 with auto-gamma", 32, IMAGENET, {"stylecutmix_auto": {}}),
    StepTimes(
        "ImageNet ResNet-50 with Puzzle Mix",
        60,
        IMAGENET,
        {"puzzlemix": {"beta": 1.5, "patch": "cell", "clean_weight": 1}},
    ),
    StepTimes("ImageNet ResNet-50 with AugMix", 75, IMAGENET, {"augmix": {"severity": 1}}),
    StepTimes("WRN28-10 with Puzzle Mix", 30, WRN, {"puzzlemix": {"loss": "binary"}}),
    StepTimes("quicknet of width 64", 1, QUICKNET, {}),
]


def images_a_step(row: StepTimes, device: torch.device) -> int:
    return row.recipe.batch_size if device.type == "cuda" else ON_A_CPU


def timed(
    rows: Sequence[StepTimes], device: torch.device, precision: Precision, repeats: int
) -> Iterator[tuple[StepTimes, float]]:
    """Yields each row with its mean milliseconds per step, or NaN if the GPU runs out of memory."""
    for row in rows:
        seconds = math.nan
        with (
            TemporaryDirectory() as folder,
            as_in_a_long_run(device, row.recipe.captures),
            suppress(torch.OutOfMemoryError),
        ):
            seconds = seconds_of(
                {"step": _work(row, device, precision, Path(folder))}, repeats, statistics.mean
            )["step"]
        gc.collect()  # compiled stages refer to themselves
        yield row, 1000 * seconds


def _work(row: StepTimes, device: torch.device, precision: Precision, folder: Path) -> Work:
    recipe, files = row.recipe, {kind: folder / kind for kind in ("stylizer", "bank", "distances")}
    shard = random_shard(images_a_step(row, device), recipe.side, recipe.classes, device)
    random_stylizer(recipe.stylised_at, precision).save(files["stylizer"])
    storage.save(files["bank"], "bank", {"images": shard.images, "labels": shard.labels})
    storage.save(files["distances"], "distances", {"distances": 1 - torch.eye(recipe.classes)})
    resources = Resources(device, torch.zeros(3), files, recipe.classes, 0)
    if recipe.network:
        model = build_classifier(recipe.network, recipe.classes)
        settings = {"optimiser": recipe.optimiser, "precision": precision}
        return training_step(model, row.method, shard, resources, recipe.crop_flip, **settings)
    (transform,), rng = build_parts(row.method, resources).values(), stream(0, "bench")
    batch = Batch(to_float(shard.images), one_hot(shard.labels, recipe.classes).float())
    return Deferred().collecting()(lambda: transform(batch, rng))


def _run_once(rows: Sequence[StepTimes]) -> dict[str, str]:
    """Returns what became of each row's parts on the fast path."""
    outcomes = {}
    for row in rows:
        with fast_path.using(fast_path.FastPath()) as path:
            ((_, milliseconds),) = timed([row], best_device(), "mixed", repeats=1)
        notes = "; ".join(f"{part}: {outcome}" for part, outcome in path.notes.items())
        outcomes[row.name] = "does not fit in memory" if math.isnan(milliseconds) else notes
    return outcomes


def compiled_alike(rows: Sequence[StepTimes]) -> list[list[StepTimes]]:
    """Returns the rows in groups that share their compiled network."""
    alike: dict[tuple[str, bool], list[StepTimes]] = defaultdict(list)
    for row in rows:  # a recipe's settings can't be hashed; AugMix triples the batch
        alike[repr(row.recipe), "augmix" in row.method].append(row)
    return list(alike.values())


def fill_the_compilers_cache() -> bool:
    """Prints what became of each row, and returns whether nothing failed to compile."""
    device, groups, is_sound = best_device(), compiled_alike(ROWS), True
    room = gpu_bytes(device) if device.type == "cuda" else 0
    processes = max(1, int(room / BYTES_A_COMPILING_PROCESS))
    with ProcessPoolExecutor(processes, get_context("spawn"), max_tasks_per_child=1) as pool:
        for outcomes in pool.map(_run_once, groups):
            for name, outcome in outcomes.items():
                print(f"{name:40}{outcome or 'eager'}", flush=True)
                is_sound &= "compiling failed" not in outcome
    return is_sound


if __name__ == "__main__":
    sys.exit(not fill_the_compilers_cache())
