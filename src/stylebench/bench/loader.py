"""Measures the crops per second that ImageNet's loader delivers, from JPEGs of the packed size."""

import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from PIL import Image

from stylebench.core.distributed import SINGLE_PROCESS
from stylebench.core.pixels import resample
from stylebench.data.dataset import Split
from stylebench.data.packed import PackedImages
from stylebench.spec.training import Phase, TrainingSettings
from stylebench.train.batches import shards_from

PHASE = Phase(until=1, crop=224, batch_size=112)
# Noise of this coarseness packs to about 70 kB an image.
SHAPE, COARSENESS = (352, 469), 7


def crops_a_second(device: torch.device) -> float:
    noise = torch.randint(256, (PHASE.batch_size, 3, *(n // COARSENESS for n in SHAPE))).byte()
    # Several times what the workers have ready when the clock starts.
    batches = 10 * torch.get_num_threads()
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{row}.bmp") for row in range(len(noise))]
        for path, image in zip(paths, resample(noise, SHAPE), strict=True):
            Image.fromarray(image.permute(1, 2, 0).numpy()).save(path)
        images = PackedImages.write(paths, Path(folder), "train", [PHASE.stored])
        data = Split(images, torch.zeros(len(images)))
        settings = TrainingSettings(epochs=2 * batches, phases={"only": PHASE})
        shards = shards_from(0, data, settings, 0, SINGLE_PROCESS, device)
        for _ in islice(shards, batches):  # the workers start
            pass
        began = time.perf_counter()
        return sum(len(shard.images) for shard in shards) / (time.perf_counter() - began)
