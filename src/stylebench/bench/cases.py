"""The comparisons. Weights and images are random, which changes no time."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot
from torchvision.models import resnet18
from torchvision.transforms import v2

from stylebench.augment.pairs import Box
from stylebench.augment.pipeline import build_parts, with_crop_flip
from stylebench.augment.stylecutmix import stylecutmix
from stylebench.bench.reference import Reference, plain
from stylebench.bench.timing import Work, median_seconds
from stylebench.bench.whole_steps import RECIPES, whole_step
from stylebench.core.batch import Batch, Resources
from stylebench.core.checkpoints import Checkpoints
from stylebench.core.crop_flip import CropFlip
from stylebench.core.hardware import autocast
from stylebench.core.pixels import to_float
from stylebench.core.streams import stream
from stylebench.data.dataset import Split
from stylebench.evaluate.predict import predict
from stylebench.models.classifier import build_classifier
from stylebench.spec.base import Precision
from stylebench.spec.style import StudentSettings
from stylebench.spec.training import ModelSettings, TrainingSettings
from stylebench.style.student import Student
from stylebench.style.stylizer import Stylizer, load_stylizer
from stylebench.style.transfer import Transfer
from stylebench.style.vgg import Encoder
from stylebench.train.batches import shares_of_epoch
from stylebench.train.loop import Task, Training

BATCH, CLASSES = 64, 100
ROUNDS, MODELS, BANK = 15, 4, 100
# Their areas are Beta(1, 1)'s eighths, and their centres are spread evenly down and across.
BOXES = [
    Box.around(4 * (3 * n % 8) + 2, 4 * ((5 * n + 2) % 8) + 2, (n + 0.5) / 8, 32, 32)
    for n in range(8)
]


class Bench:
    """Each method gives the seconds an image of the things that it compares."""

    def __init__(self, device: torch.device, folder: Path, precision: Precision) -> None:
        self.device, self.folder, self.precision = device, folder, precision
        # A CPU is as fast on a few large images as on a batch of them; a GPU is not.
        self.few = 2 if device.type == "cpu" else BATCH
        self.images = torch.randint(256, (BATCH, 3, 32, 32), dtype=torch.uint8, device=device)
        self.labels = torch.randint(CLASSES, (BATCH,), device=device)
        exact = Stylizer(Encoder("vgg19"), "relu4_1", 224, self.precision)
        for layer in exact.modules():
            if isinstance(layer, nn.Conv2d):  # the default would fade into slow subnormal numbers
                nn.init.kaiming_normal_(layer.weight)
        self.exact = exact
        exact.save(folder / "exact")
        Student(exact, torch.rand(BATCH, 2, 512), StudentSettings().width).save(
            folder / "distilled"
        )

    def batch(self, count: int = BATCH) -> Batch:
        targets = one_hot(self.labels[:count], CLASSES).float()
        return Batch(
            to_float(self.images[:count]), targets, torch.arange(count, device=self.device)
        )

    def stylecutmix(self) -> dict[str, float]:
        exact, distilled = (
            load_stylizer(self.folder / n, self.device) for n in ("exact", "distilled")
        )
        reference = Reference(self.exact.to(self.device))

        def ours(stylizer: Transfer, batch: Batch, box: Box) -> None:
            gamma = batch.images.new_full([len(batch.images)], 0.5)
            stylecutmix(batch, _rolled(batch.images), stylizer, box, 0.5, gamma, 0.7)

        few, totals = self.batch(self.few), dict.fromkeys(["reference", "exact", "distilled"], 0.0)
        for box in BOXES:
            works: dict[str, Work] = {
                "reference": partial(
                    reference.stylecutmix, few.images, _rolled(few.images), box, 0.5, 0.5
                ),
                "exact": partial(ours, exact, few, box),
                "distilled": partial(ours, distilled, self.batch(), box),
            }
            for name, seconds in median_seconds(works, repeats=2).items():
                totals[name] += seconds / len(BOXES) / (BATCH if name == "distilled" else self.few)
        return totals

    def resources(self) -> Resources:
        return Resources(
            self.device, torch.zeros(3), {"stylizer": self.folder / "distilled"}, CLASSES, 0
        )

    def training_step(self) -> dict[str, float]:
        """Every batch is mixed."""

        def one_step(method: str) -> Work:
            model = resnet18(num_classes=CLASSES)
            model.conv1, model.maxpool = nn.Conv2d(3, 64, 3, padding=1, bias=False), nn.Identity()
            task = Task(model.to(self.device, memory_format=torch.channels_last))
            parts = with_crop_flip(
                build_parts({method: {"p": 1}}, self.resources()), CropFlip(4, True)
            )
            settings = TrainingSettings(
                epochs=1, batch_size=BATCH, learning_rate=0.01, precision=self.precision
            )
            data = Split(self.images, self.labels)
            training = Training(task, parts, settings, CLASSES, 0, Checkpoints(self.folder))
            (share,) = shares_of_epoch(data, settings, 0, 0, 0, training.team)
            return partial(training.take_step, share, settings.learning_rate)

        works = {method: one_step(method) for method in ("cutmix", "stylecutmix")}
        return {
            name: seconds / BATCH for name, seconds in median_seconds(works, repeats=41).items()
        }

    def fusion(self) -> dict[str, float]:
        """STL-10's ResNet-50. Encoding the bank is counted, at its share of 8,000 test images."""
        stylizer = Stylizer(self.exact.encoder, "relu4_1", None, self.precision).requires_grad_(
            False
        )
        stylizer.decoder = self.exact.decoder
        reference, count = Reference(stylizer.to(self.device)), 4 * self.few
        settings = ModelSettings(name="resnet50", stem="stl", zero_residuals=True)
        models = [build_classifier(settings, 10).to(self.device).eval() for _ in range(MODELS)]
        plain_models = list(map(plain, models))
        for network in (stylizer, *models):  # as they are loaded
            network.requires_grad_(False).to(memory_format=torch.channels_last)
        images = torch.randint(256, (count, 3, 96, 96), dtype=torch.uint8, device=self.device)
        styles = torch.rand(ROUNDS, 3, 96, 96, device=self.device)
        bank, rng = stylizer.style_of(styles), stream(0, "bench")

        def ours() -> None:
            stylizer.style_of(styles[: math.ceil(count * BANK / 8000)])
            rounds = (
                bank.take(torch.as_tensor(rng.integers(ROUNDS, size=count))) for _ in range(ROUNDS)
            )
            copies = stylizer.copies(to_float(images), rounds)
            for model in models:
                predict(model, images)
                with autocast(self.device, self.precision):
                    predict(model, copies.flatten(0, 1))

        def one_by_one() -> None:
            for model in plain_models:
                reference.fusion_logits(model, images[0] / 255, styles)

        times = median_seconds({"reference": one_by_one, "ours": ours}, repeats=2)
        return times | {"ours": times["ours"] / count}

    def mixing(self) -> dict[str, float]:
        """One Mixup and one CutMix, from images and class numbers, each in its usual layout."""
        parts = build_parts({"mixup": {}, "cutmix": {"p": 1}}, self.resources()).values()
        rivals = v2.MixUp(num_classes=CLASSES), v2.CutMix(num_classes=CLASSES)
        images, rng = to_float(self.images), stream(0, "bench")
        contiguous = images.contiguous()
        works: dict[str, Work] = {
            "torchvision": lambda: [mix(contiguous, self.labels) for mix in rivals],
            "ours": lambda: [
                mix(Batch(images, one_hot(self.labels, CLASSES).float()), rng) for mix in parts
            ],
        }
        return {
            name: seconds / BATCH for name, seconds in median_seconds(works, repeats=501).items()
        }


def _rolled(images: Tensor) -> Tensor:
    return torch.arange(len(images), device=images.device).roll(1)


def comparisons(
    device: torch.device, precision: Precision, whole_steps: bool
) -> Iterator[tuple[str, float, float]]:
    """Each figure's name, and the seconds an image of its numerator and its denominator."""
    torch.manual_seed(0)
    with TemporaryDirectory() as folder:
        bench = Bench(device, Path(folder), precision)
        times = bench.stylecutmix()
        yield "exact_speedup", times["reference"], times["exact"]
        yield "distilled_speedup", times["reference"], times["distilled"]
        times = bench.training_step()
        yield "distilled_step_ratio", times["stylecutmix"], times["cutmix"]
        times = bench.fusion()
        yield "fusion_speedup", times["reference"], times["ours"]
        times = bench.mixing()
        yield "mix_ratio", times["ours"], times["torchvision"]
        for recipe in RECIPES if whole_steps else ():
            times = whole_step(recipe, bench.exact, min(4 * bench.few, BATCH), device, bench.folder)
            yield f"{recipe}_step_speedup", times["reference"], times["ours"]
