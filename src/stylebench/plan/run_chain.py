"""The steps of an experiment's runs. Each gets its own slice of the settings."""

import math
import re
from collections.abc import Sequence
from typing import Any

from stylebench.errors import StylebenchError
from stylebench.plan import cost
from stylebench.plan.builder import Builder
from stylebench.plan.style_chain import StyleChain
from stylebench.spec.experiment import BASELINE, Experiment
from stylebench.spec.metrics import STYLED
from stylebench.spec.style import BankSettings
from stylebench.spec.training import NETWORKS


def _plain(name: str) -> str:
    """For a folder's name, which Snakemake and the shell read."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)[:40]


class RunChain:
    def __init__(self, builder: Builder, experiment: Experiment, published: bool) -> None:
        self.builder, self.experiment = builder, experiment
        self.style = StyleChain(builder, experiment)
        self.data = self.style.data
        # A published recipe is also measured the authors' way, at its best test epoch.
        self.epochs = ["last", "best"] if published else ["last"]

    def bank(self, settings: BankSettings, seed: int) -> str:
        experiment, builder = self.experiment, self.builder
        if settings.source == "in_data":
            inputs, side = {"data": self.data}, None
        else:
            sets, needed = experiment.style.out_of_data, settings.after + settings.size
            name = builder.first_at_hand(sets, needed, "style.out_of_data")
            inputs, side = {"data": builder.images(name)}, experiment.data.extent.side
        if settings.choice != "random":
            extent = experiment.data.extent
            baseline = self.train(BASELINE, seed)
            inputs["losses"] = self._of_run("losses", baseline, extent.train / extent.test)
        label = f"{builder.steps[inputs['data']].label}-{settings.choice}{settings.size}-seed{seed}"
        return builder.add("bank", label, inputs, bank=settings, side=side, seed=seed)

    def train(self, name: str, seed: int) -> str:
        experiment, method = self.experiment, self.experiment.methods[name]
        inputs = {"data": self.data}
        for kind in method.needs:
            is_bank = kind == "bank"
            inputs[kind] = (
                self.bank(experiment.bank_of(name), seed) if is_bank else getattr(self.style, kind)
            )
        # Named by content, not by the user's name for it: renaming a method retrains nothing.
        recipe = "+".join(_plain(part.removesuffix(".py")) for part in method.parts) or "baseline"
        files = {name: plugin.file for name, plugin in method.plugins.items()}
        modules = [
            f"stylebench.augment.{'plugin' if p in files else 'methods.' + p}" for p in method.parts
        ]
        gflop, layers = cost.training_gflop(experiment, method), cost.convolutions(experiment.model)
        request = self.style.request(gflop, layers, experiment.gpus)
        if request.compile == "auto" and method.has_own_objective:
            # Compiled code would ignore its hooks, or refuse its second derivatives.
            request.compile = False
        return self.builder.add(
            "train",
            f"{experiment.data.name}-{_plain(experiment.model.name)}-{recipe}-seed{seed}",
            inputs,
            plugins=[experiment.model.module, *modules, *map(str, files.values())],
            source_paths=files,
            request=request,
            model=experiment.model.stated,
            network=NETWORKS.get(experiment.model.name),
            training=experiment.training.model_dump(exclude={"compile"}),
            parts=[[part, settings.arguments] for part, settings in method.parts.items()],
            objective=next(iter(method.objectives), None),
            seed=seed,
        )

    def evaluation(self, name: str, method: str, seed: int, train: str) -> str:
        experiment, epochs = self.experiment, self.epochs
        rounds, bank = max(experiment.fusion.rounds), experiment.bank_of(method)
        precision = experiment.fusion.precision
        match name:
            case "clean":
                return self._of_run("clean", train, len(epochs), epochs=epochs)
            case "fgsm":
                scales = {"last": 1, "best": experiment.fgsm.authors_scale}
                sizes = {e: [scales[e] * eps for eps in experiment.fgsm.epsilons] for e in epochs}
                passes = 3 * len(experiment.fgsm.epsilons) * len(epochs)
                return self._of_run("fgsm", train, passes, epsilons=sizes)
            case "pgd":
                pgd, images = experiment.pgd, experiment.data.extent.test
                passes = 2 * pgd.steps * len(pgd.epsilons) * len(epochs)
                share = min(pgd.images or images, images) / images
                return self._of_run("pgd", train, passes * share, epochs=epochs, **dict(pgd))
            case "tta":
                views = experiment.training.model_dump(include={"crop_padding", "flip"})
                given = {
                    "epochs": epochs,
                    "rounds": rounds,
                    "seed": seed,
                    "precision": precision,
                    **views,
                }
                return self._of_run("tta", train, rounds * len(epochs), **given)
            case "timing":
                inputs = {"stylizer": self.style.stylizer, "bank": self.bank(bank, seed)}
                return self._of_run("timing", train, 3, inputs)
            case "fusion":
                return self._fusion(train, self.style.stylizer, [bank], precision, rounds, seed)
            case "fusion_by_class":
                if not experiment.has_every_class(bank):
                    raise StylebenchError(f"{name}: the bank of `{method}` lacks some classes.")
                return self._fusion(
                    train, self.style.stylizer, [bank], precision, rounds, seed, True
                )
        # A test set is the same whichever stylizer the methods train with.
        banks = experiment.all_styled_tests[name.removeprefix(STYLED)]
        return self._fusion(train, self.style.exact, banks, "float32", 1, seed)

    def _of_run(
        self,
        kind: str,
        train: str,
        passes: float,
        inputs: dict[str, str] | None = None,
        **settings: Any,
    ) -> str:
        """`passes` is its cost, in forward passes over the test set."""
        # An attack's few passes would not repay compiling the gradients of its images.
        layers = cost.convolutions(self.experiment.model) * cost.WITHOUT_GRADIENTS
        gflop = passes * cost.evaluation_gflop(self.experiment)
        request = self.style.request(gflop, math.inf if kind in ("fgsm", "pgd") else layers)
        request.shares_gpu &= kind != "timing"
        if kind in ("clean", "fusion", "tta"):  # each pass leaves its logits
            extent = self.experiment.data.extent
            request.disk_gb = passes * extent.test * extent.classes * 4 / 1e9
            request.memory_gb += 2 * request.disk_gb
        return self.builder.add(
            kind,
            self.builder.steps[train].label,
            {"data": self.data, "train": train, **(inputs or {})},
            request=request,
            **settings,
        )

    def _fusion(
        self,
        train: str,
        stylizer: str,
        banks: Sequence[BankSettings],
        precision: str,
        rounds: int,
        seed: int,
        by_class: bool = False,
    ) -> str:
        """Its copies are a step that runs share; or, where they are large, are made as it goes."""
        data, side = self.experiment.data, self.style.side
        inputs = {"data": self.data, "stylizer": stylizer}
        inputs |= {f"bank{index}": self.bank(bank, seed) for index, bank in enumerate(banks)}
        copies: dict[str, Any] = {"rounds": rounds, "by_class": by_class, "seed": seed}
        given: dict[str, Any] = {"epochs": self.epochs, "precision": precision}
        gflop = (1 + rounds) * data.extent.test * cost.vgg_gflop(self.experiment.style.depth, side)
        an_image_gb = rounds * 3 * min(side, data.extent.side) ** 2 / 1e9
        passes, stored_gb = rounds * len(self.epochs), an_image_gb * data.extent.test
        if stored_gb > cost.MOST_COPIES_GB:
            # In whole chunks of the stylizer's, so that the styles are those of stored copies.
            shard = 64 * min(8, max(1, int(cost.MOST_COPIES_GB / an_image_gb / 64)))
            step = self._of_run(
                "fusion", train, passes, inputs, streamed=copies | {"shard": shard}, **given
            )
            request = self.builder.steps[step].request
            assert request
            request.gflop += gflop
            request.memory_gb += 2 * shard * an_image_gb
            request.shares_gpu = False
            return step
        request = self.style.request(gflop, 2 * cost.VGG_CONVOLUTIONS * cost.WITHOUT_GRADIENTS)
        request.disk_gb = stored_gb
        stylised = self.builder.add(
            "stylised", f"{data.name}-seed{seed}", inputs, request=request, **copies
        )
        return self._of_run("fusion", train, passes, {"stylised": stylised}, **given)
