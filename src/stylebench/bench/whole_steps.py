"""Times a whole training step with exact StyleCutMix, in our code and in the reference."""

import statistics
from pathlib import Path

import torch
from torch.nn.functional import cross_entropy

from stylebench.augment.pairs import Box, draw_partners
from stylebench.bench.reference import Reference, plain
from stylebench.bench.setups import RATE, random_shard, random_stylizer, training_step
from stylebench.bench.timing import plainly, seconds_of
from stylebench.core.batch import Batch, Resources
from stylebench.core.crop_flip import CropFlip
from stylebench.core.streams import stream
from stylebench.models.classifier import build_classifier
from stylebench.spec.base import Precision
from stylebench.spec.training import ModelSettings

CLASSES = 10
# The network, the images' side, and the side at which they are stylised.
RECIPES = {
    "pyramidnet": (ModelSettings(name="pyramidnet200"), 32, 224),
    "resnet50": (ModelSettings(name="resnet50", stem="stl"), 96, None),
}


def whole_step(
    recipe: str, precision: Precision, count: int, device: torch.device, folder: Path
) -> dict[str, float]:
    """Returns the seconds per image of "reference" and "ours". Each batch gets a new box."""
    network, side, size = RECIPES[recipe]
    stylizer, model = random_stylizer(size, precision), build_classifier(network, CLASSES)
    stylizer.save(folder / recipe)
    reference, twin = Reference(stylizer.to(device)), plain(model).to(device).train()
    shard, rng = random_shard(count, side, CLASSES, device), stream(0, "bench")
    optimiser = torch.optim.SGD(twin.parameters(), RATE, 0.9, weight_decay=5e-4, nesterov=True)

    @plainly()
    def plain_step() -> None:
        batch = Batch(shard.images / 255, shard.labels)
        partners, box = draw_partners(batch, rng), Box.draw(batch, 1, rng)
        logits = twin(reference.stylecutmix(batch.images, partners, box, 0.5, 0.5))
        optimiser.zero_grad()
        own, other = (cross_entropy(logits, y) for y in (shard.labels, shard.labels[partners]))
        torch.lerp(own, other, 0.3).backward()
        optimiser.step()

    resources = Resources(device, torch.zeros(3), {"stylizer": folder / recipe}, CLASSES, 0)
    method = {"stylecutmix": {"p": 1}}
    ours = training_step(model, method, shard, resources, CropFlip(4, True), precision=precision)
    times = seconds_of({"reference": plain_step, "ours": ours}, 4, statistics.mean)
    return {name: seconds / count for name, seconds in times.items()}
