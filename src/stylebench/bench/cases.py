"""The comparisons with the plain way."""

import math
import statistics
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import nn
from torch.nn.functional import one_hot
from torchvision.models import resnet18
from torchvision.transforms import v2

from stylebench.augment.methods import stda, stylecutmix
from stylebench.augment.pairs import Box, draw_partners
from stylebench.augment.pipeline import build_parts
from stylebench.bench.reference import Reference, plain
from stylebench.bench.setups import random_shard, random_stylizer, training_step
from stylebench.bench.timing import Work, as_in_a_long_run, plainly, seconds_of
from stylebench.bench.whole_steps import RECIPES, whole_step
from stylebench.core import fast_path
from stylebench.core.batch import Batch, Resources
from stylebench.core.checks import Deferred
from stylebench.core.crop_flip import CropFlip
from stylebench.core.hardware import autocast
from stylebench.core.pixels import to_float
from stylebench.core.streams import stream
from stylebench.evaluate.predict import predict
from stylebench.models.classifier import Classifier, build_classifier
from stylebench.spec.base import Precision
from stylebench.spec.style import StudentSettings
from stylebench.spec.training import ModelSettings
from stylebench.style.bank import Bank
from stylebench.style.student import Student
from stylebench.style.stylizer import Stylizer, load_stylizer

BATCH, CLASSES = 64, 100
ROUNDS, MODELS, BANK = 15, 4, 100
STDA_DRAWS = 150 * 0.3  # of each image: epochs, times its chance


class Bench:
    """Each method gives the seconds an image of the things that it compares."""

    def __init__(self, device: torch.device, folder: Path, precision: Precision) -> None:
        self.device, self.folder, self.precision = device, folder, precision
        # A CPU is as fast on a few large images as on a batch of them; a GPU is not.
        self.few = 2 if device.type == "cpu" else BATCH
        self.share = random_shard(BATCH, 32, CLASSES, device)
        self.images, self.labels = self.share.images, self.share.labels
        self.exact = exact = random_stylizer(224, precision)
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
        """Every call draws its own box, as a training's does."""
        reference, few, rng = (
            Reference(self.exact.to(self.device)),
            self.batch(self.few),
            stream(0, "bench"),
        )

        @plainly()
        def the_plain_way() -> None:
            reference.stylecutmix(
                few.images, draw_partners(few, rng), Box.draw(few, 1, rng), 0.5, 0.5
            )

        def ours(name: str, batch: Batch) -> Work:
            stylizer, own = load_stylizer(self.folder / name, self.device), stream(0, "bench")
            return lambda: stylecutmix.transform(batch, own, stylizer, p=1)

        works = {"exact": ours("exact", few), "distilled": ours("distilled", self.batch())}
        with Deferred().collecting():
            repeats = 32 if self.device.type == "cpu" else 4
            times = seconds_of({"reference": the_plain_way, **works}, repeats, statistics.mean)
        return {name: t / (BATCH if name == "distilled" else self.few) for name, t in times.items()}

    def stda(self) -> dict[str, float]:
        """STL-10's images, all stylised: encoded at every draw, or with their features kept.

        Encoding each image once is counted, at its share of the paper's 45 draws.
        """
        random_stylizer(None, self.precision).save(self.folder / "stl10")
        stylizer = load_stylizer(self.folder / "stl10", self.device)
        shard = random_shard(8 * self.few, 96, CLASSES, self.device)
        batch = Batch(to_float(shard.images), one_hot(shard.labels, CLASSES).float(), shard.rows)
        bank, rng = Bank(stylizer.style_of(batch.images), shard.labels), stream(0, "bench")
        kept = stylizer.keeping(shard.images)
        works: dict[str, Work] = {
            "encoded": lambda: stda.transform(batch, rng, stylizer, bank, p=1),
            "kept": lambda: stda.transform(batch, rng, kept, bank, p=1),
            "once": lambda: stylizer.content_of(batch.images),
        }
        with Deferred().collecting():
            times = seconds_of(works, repeats=15)
        times["kept"] += times.pop("once") / STDA_DRAWS
        return {name: seconds / len(shard.images) for name, seconds in times.items()}

    def resources(self) -> Resources:
        return Resources(
            self.device, torch.zeros(3), {"stylizer": self.folder / "distilled"}, CLASSES, 0
        )

    def training_step(self) -> dict[str, float]:
        """Every batch is mixed."""

        def one_step(method: str) -> Work:
            model = resnet18(num_classes=CLASSES)
            model.conv1, model.maxpool = nn.Conv2d(3, 64, 3, padding=1, bias=False), nn.Identity()
            return training_step(
                Classifier([model], nn.Identity(), CLASSES),
                {method: {"p": 1}},
                self.share,
                self.resources(),
                CropFlip(4, True),
                precision=self.precision,
            )

        works = {method: one_step(method) for method in ("cutmix", "stylecutmix")}
        return {name: seconds / BATCH for name, seconds in seconds_of(works, repeats=41).items()}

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
        for model in models:
            model.take_fast_path()
        images = torch.randint(256, (count, 3, 96, 96), dtype=torch.uint8, device=self.device)
        styles = torch.rand(ROUNDS, 3, 96, 96, device=self.device)
        bank, rng = stylizer.style_of(styles), stream(0, "bench")

        def ours() -> None:
            stylizer.style_of(styles[: math.ceil(count * BANK / 8000)])
            rounds = (
                bank.take(torch.as_tensor(rng.integers(ROUNDS, size=count))) for _ in range(ROUNDS)
            )
            views = stylizer.views(to_float(images), rounds)
            for model in models:
                with fast_path.eagerly():  # one pass would not repay compiling
                    predict(model, images)
                with autocast(self.device, self.precision):
                    predict(model, views.flatten(0, 1))

        @plainly()
        def one_by_one() -> None:
            for model in plain_models:
                reference.fusion_logits(model, images[0] / 255, styles)

        times = seconds_of({"reference": one_by_one, "ours": ours}, repeats=2)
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
        return {name: seconds / BATCH for name, seconds in seconds_of(works, repeats=501).items()}


def comparisons(
    device: torch.device, precision: Precision, whole_steps: bool
) -> Iterator[tuple[str, float, float]]:
    """Each figure's name, and the seconds an image of its numerator and its denominator."""
    torch.manual_seed(0)
    with TemporaryDirectory() as folder, as_in_a_long_run(device):
        bench = Bench(device, Path(folder), precision)
        times = bench.stylecutmix()
        yield "exact_speedup", times["reference"], times["exact"]
        yield "distilled_speedup", times["reference"], times["distilled"]
        times = bench.stda()
        yield "stda_speedup", times["encoded"], times["kept"]
        times = bench.training_step()
        yield "distilled_step_ratio", times["stylecutmix"], times["cutmix"]
        times = bench.fusion()
        yield "fusion_speedup", times["reference"], times["ours"]
        times = bench.mixing()
        yield "mix_ratio", times["ours"], times["torchvision"]
        for recipe in RECIPES if whole_steps else ():
            times = whole_step(recipe, precision, min(4 * bench.few, BATCH), device, bench.folder)
            yield f"{recipe}_step_speedup", times["reference"], times["ours"]
