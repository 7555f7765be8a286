"""A whole training step of a paper's network with exact StyleCutMix, ours and the plain way."""

import copy
from pathlib import Path

import torch
from numpy.random import Generator
from torch.nn.functional import cross_entropy

from stylebench.augment.pairs import Box
from stylebench.augment.stylecutmix import stylecutmix
from stylebench.bench.reference import Reference, plain
from stylebench.bench.timing import median_seconds
from stylebench.core.batch import Batch
from stylebench.core.checkpoints import Checkpoints
from stylebench.models.classifier import build_classifier
from stylebench.spec.training import ModelSettings, TrainingSettings
from stylebench.style.stylizer import Stylizer
from stylebench.train.batches import Share
from stylebench.train.loop import Task, Training

CLASSES, RATE = 10, 1e-3
# The network, the images' side, and the side at which they are stylised.
RECIPES = {
    "pyramidnet": (ModelSettings(name="pyramidnet200"), 32, 224),
    "resnet50": (ModelSettings(name="resnet50", stem="stl"), 96, None),
}


def whole_step(
    recipe: str, exact: Stylizer, count: int, device: torch.device, folder: Path
) -> dict[str, float]:
    """Seconds an image. Every batch is mixed, with a central box of the usual mean area."""
    network, side, size = RECIPES[recipe]
    stylizer, model = copy.deepcopy(exact).to(device), build_classifier(network, CLASSES).to(device)
    stylizer.size = size
    reference, twin = Reference(stylizer), plain(model).train()
    for module in (stylizer.requires_grad_(False), model):
        module.to(memory_format=torch.channels_last)
    images = torch.randint(256, (count, 3, side, side), dtype=torch.uint8, device=device)
    labels, rows = (
        torch.randint(CLASSES, [count], device=device),
        torch.arange(count, device=device),
    )
    box, partners = Box.around(side // 2, side // 2, 0.32, side, side), rows.roll(1)
    optimiser = torch.optim.SGD(twin.parameters(), RATE, 0.9, weight_decay=5e-4, nesterov=True)

    def plain_step() -> None:
        logits = twin(reference.stylecutmix(images / 255, partners, box, 0.5, 0.5))
        optimiser.zero_grad()
        torch.lerp(
            cross_entropy(logits, labels), cross_entropy(logits, labels[partners]), 0.3
        ).backward()
        optimiser.step()

    def mix(batch: Batch, rng: Generator) -> Batch:
        return stylecutmix(
            batch, partners, stylizer, box, 0.5, batch.images.new_full([count], 0.5), 0.7
        )

    settings = TrainingSettings(epochs=1, batch_size=count, precision=exact.precision)
    training = Training(Task(model), {"mix": mix}, settings, CLASSES, 0, Checkpoints(folder))
    share = Share(images, labels, rows, count, count)
    works = {"reference": plain_step, "ours": lambda: training.take_step(share, RATE)}
    times = median_seconds(works, repeats=2 if device.type == "cpu" else 10)
    return {name: seconds / count for name, seconds in times.items()}
