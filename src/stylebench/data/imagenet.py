"""ImageNet (Deng et al., 2009), from the user's copy."""

from pathlib import Path

import torch

from stylebench.core.streams import stream
from stylebench.data.dataset import Dataset, Split, first_per_class
from stylebench.data.packed import VIEW_RESIZE, PackedImages
from stylebench.errors import StylebenchError
from stylebench.sources.imagenet import find_classes
from stylebench.spec.data import DataSettings

STORED_SIDES = {"train": (160, 352), "test": (VIEW_RESIZE,)}


def pack(root: Path, settings: DataSettings, destination: Path) -> Dataset:
    classes = find_classes(root)
    counts = {"train": settings.train_per_class, "test": settings.test_per_class}
    splits = {}
    for name, count in counts.items():
        by_class = [list(one.images().values()) for one in classes[name]]
        if not all(by_class):
            raise StylebenchError(f"{classes[name][by_class.index([])].place} holds no image.")
        paths = [path for files in by_class for path in files]
        labels = torch.repeat_interleave(torch.tensor([len(files) for files in by_class]))
        rows = torch.as_tensor(stream(0, "imagenet").permutation(len(paths)))
        if count:
            rows = rows[first_per_class(labels[rows], count)]
        chosen = [paths[row] for row in rows.tolist()]
        images = PackedImages.write(chosen, destination, name, STORED_SIDES[name])
        splits[name] = Split(images, labels[rows])
    return Dataset([one.name for one in classes["train"]], splits.pop("train"), splits)
