"""The steps of an experiment's runs. Each gets its own slice of the settings."""

import copy
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any

from stylebench.errors import StylebenchError
from stylebench.plan import cost, step_times
from stylebench.plan.builder import PACKING_CPUS, Builder
from stylebench.plan.inputs import published_corruptions, weights_fingerprint
from stylebench.plan.plan import Run
from stylebench.plan.style_chain import StyleChain
from stylebench.sources.corruptions import MIN_SIDE, VARIANTS
from stylebench.spec.evaluations import TIMES, Evaluation, StylisedImages
from stylebench.spec.methods import Method
from stylebench.spec.recipe import BASELINE
from stylebench.spec.style import BankSettings
from stylebench.spec.tuning import TRIAL_SEED, Point
from stylebench.store.step import Request

CORRUPTED_IMAGES = 1000
LOADERS = {
    "stylizer": "stylebench.style.stylizer:load_stylizer",
    "bank": "stylebench.style.bank:Bank",
    "distances": "stylebench.style.distances:load_distances",
}


def plain(name: str) -> str:
    """Returns `name` made safe for a folder's name, which Snakemake and the shell read."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)[:40]


def _code_of(method: Method) -> list[str]:
    """Returns the code that `augment.pipeline` imports by name for `method`."""
    code = [LOADERS[kind] for kind in method.needs]
    for name, part in method.parts.items():
        built_in = [f"stylebench.augment.methods.{name}:{part.entry}"]
        code += ["stylebench.augment.user_files:build", str(part.file)] if part.file else built_in
    return code


class RunChain:
    def __init__(self, builder: Builder, name: str) -> None:
        experiment, published = builder.study.experiments[name], name in builder.study.recipes
        self.builder, self.name, self.experiment = builder, name, experiment
        self.style = StyleChain(builder, experiment)
        self.data = self.style.data
        # A published recipe is also measured the authors' way, at its best test epoch.
        self.epochs = ["last", "best"] if published else ["last"]
        # Evaluations run a user's own network too, so an edit meanwhile must not go unnoticed.
        self.network_file = [str(file)] if (file := experiment.model.file) else []
        self.evaluations = experiment.evaluations(self.epochs)

    def run(self, method: str, seed: int, evaluations: Iterable[str]) -> Run:
        steps = {"train": self.train(method, seed)}
        for name in sorted({*evaluations, "clean"} - {"train"}):
            steps[name] = self.evaluation(name, method, seed, steps["train"])
        return Run(experiment=self.name, method=method, seed=seed, steps=steps)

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
            inputs["losses"] = self._of_run(
                Evaluation("losses", "losses", {}, {}, extent.train / extent.test), baseline
            )
        label = f"{builder.steps[inputs['data']].label}-{settings.choice}{settings.size}-seed{seed}"
        return builder.add("bank", label, inputs, bank=settings, side=side, seed=seed)

    @cached_property
    def pretrained(self) -> str:
        name, file = self.experiment.model.name, self.experiment.model.weights
        return self.builder.add(
            "pretrained",
            plain(name),
            {},
            source_paths={"weights": file} if file else {},
            disk_gb=cost.weights_gb(self.experiment.model) / 2,
            name=name,
            source=weights_fingerprint(file, "model.weights") if file else "hub",
        )

    @cached_property
    def corrupted(self) -> tuple[str, float]:
        """The step that corrupts the test images, and the share of them that it takes."""
        data, settings = self.experiment.data, self.experiment.corruptions
        if data.extent.side < MIN_SIDE:
            raise StylebenchError(f"corruptions: they need a data.size of {MIN_SIDE} or more.")
        files = published_corruptions(self.builder.study, data.name)
        images = (settings and settings.images) or (files.images if files else CORRUPTED_IMAGES)
        images = min(images, data.extent.test) if files else images
        splits = data.test_splits(self.builder.study.data_dir)
        in_all = min(images * len(splits), data.extent.test)
        step = self.builder.add(
            "corrupted",
            data.name,
            {"data": self.data},
            source_paths={"published": files.place} if files else {},
            request=Request(gpus=0, cpus=PACKING_CPUS, memory_gb=2 * cost.memory_gb(data), gflop=0),
            disk_gb=VARIANTS * in_all * 3 * data.extent.side**2 / 1e9,
            images=images,
            source=files and files.fingerprint,
        )
        return step, in_all / data.extent.test

    @cached_property
    def _validating(self) -> "RunChain":
        """The chain of the trials, whose data has validation images in place of the test sets."""
        data, other = self.experiment.data, copy.copy(self)
        other.data = self.builder.add(
            "validation",
            data.name,
            {"data": self.data},
            request=Request(gpus=0, cpus=1, memory_gb=cost.memory_gb(data), gflop=0),
            disk_gb=0 if data.streamed else cost.data_gb(data),
            share=self.experiment.tuning.share,
        )
        other.style, other._validating = self.style.on(other.data), other
        return other

    def _choice(self, name: str, points: list[Point]) -> str:
        """Adds a trial of each point, and the step that chooses among them."""
        chain = self._validating
        trials = {f"trial{n}": chain._train(name, TRIAL_SEED, at) for n, at in enumerate(points)}
        gflop = len(points) * cost.evaluation_gflop(self.experiment)
        return self.builder.add(
            "choice",
            self._label(name),
            {"data": chain.data, **trials},
            code=self.network_file,
            request=self.style.request(gflop, rate=step_times.evaluation_rate(self.experiment)),
            points=points,
            balanced=self.experiment.data.has_unequal_classes,
        )

    def train(self, name: str, seed: int) -> str:
        if not (points := self.experiment.points_of(name)):
            return self._train(name, seed, {})
        # It is priced at the dearest point; `Plan.settings_of` gives its job the chosen one.
        method = self.experiment.methods[name]
        dearest = max(
            points, key=lambda at: step_times.training_cost(self.experiment, method.at(at))
        )
        return self._train(name, seed, dearest, choice=self._choice(name, points))

    def _label(self, method: str) -> str:
        """By content, not by the user's name for the method: renaming one retrains nothing."""
        experiment = self.experiment
        parts = (plain(part.removesuffix(".py")) for part in experiment.methods[method].parts)
        recipe = "+".join(parts) or "baseline"
        return f"{experiment.data.name}-{plain(experiment.model.name)}-{recipe}"

    def _train(self, name: str, seed: int, point: Point, **inputs: str) -> str:
        experiment, method = self.experiment, self.experiment.methods[name].at(point)
        inputs = {"data": self.data, **self._needed(method.needs, name, seed), **inputs}
        network_code = [f"{experiment.model.module}:build", *self.network_file]
        if experiment.model.is_pretrained:
            network_code.append(f"{experiment.model.module}:load_backbone")
            inputs["pretrained"] = self.pretrained
        # Compiled code would ignore its hooks, or refuse its second derivatives.
        has_own_objective = any(part.file for part in method.objectives.values())
        is_eager = has_own_objective and experiment.training.compile == "auto"
        gflop, seconds = step_times.training_cost(
            experiment.eagerly if is_eager else experiment, method
        )
        layers = cost.convolutions(experiment.model)
        request = self.style.request(gflop, layers, experiment.gpus, rate=gflop / seconds)
        if is_eager:
            request.compile = False
        # The grid's first point names the run, so that a new estimate of the dearest renames none.
        named = experiment.points_of(name)[0] if "choice" in inputs else point
        return self.builder.add(
            "train",
            f"{self._label(name)}-seed{seed}",
            inputs,
            code=[*network_code, *_code_of(method)],
            source_paths=method.files,
            request=request,
            disk_gb=cost.weights_gb(experiment.model),
            model=experiment.model.resolved,
            training=experiment.training_at(named).resolved,
            **method.at(named).resolved,
            **({"pretrained": True} if "pretrained" in inputs else {}),
            **({"tested_last": last} if (last := experiment.data.tested_last) else {}),
            seed=seed,
        )

    def _needed(self, kinds: Sequence[str], method: str, seed: int) -> dict[str, str]:
        own: dict[str, Callable[[], str]] = {
            "bank": partial(self.bank, self.experiment.bank_of(method), seed),
            "corrupted": lambda: self.corrupted[0],
            "cue_conflict": partial(self.builder.images, "cue_conflict"),
        }
        return {kind: own[kind]() if kind in own else getattr(self.style, kind) for kind in kinds}

    def evaluation(self, name: str, method: str, seed: int, train: str) -> str:
        evaluation = self.evaluations[name]
        if "seed" in evaluation.settings:
            evaluation = evaluation._replace(settings=evaluation.settings | {"seed": seed})
        if "corrupted" in evaluation.needs:
            evaluation = evaluation._replace(passes=evaluation.passes * self.corrupted[1])
        if evaluation.stylised:
            return self._of_stylised_images(evaluation, evaluation.stylised, method, seed, train)
        return self._of_run(evaluation, train, self._needed(evaluation.needs, method, seed))

    def _of_run(
        self, evaluation: Evaluation, train: str, inputs: dict[str, str] | None = None
    ) -> str:
        # An attack's few passes would not repay compiling the gradients of its images.
        layers = cost.convolutions(self.experiment.model) * cost.WITHOUT_GRADIENTS
        gflop = evaluation.passes * cost.evaluation_gflop(self.experiment)
        request = self.style.request(
            gflop,
            math.inf if evaluation.is_attack else layers,
            rate=step_times.evaluation_rate(self.experiment),
        )
        request.shares_gpu &= evaluation.name not in TIMES.values()
        extent, disk_gb = self.experiment.data.extent, 0.0
        keeps_logits = not (evaluation.is_attack or "corrupted" in evaluation.needs)
        if evaluation.metrics and keeps_logits:
            disk_gb = evaluation.passes * extent.test * extent.classes * 4 / 1e9
            request.memory_gb += 2 * disk_gb
        return self.builder.add(
            evaluation.kind,
            self.builder.steps[train].label,
            {"data": self.data, "train": train, **(inputs or {})},
            code=self.network_file,
            request=request,
            disk_gb=disk_gb,
            **evaluation.settings,
        )

    def _of_stylised_images(
        self, evaluation: Evaluation, images: StylisedImages, method: str, seed: int, train: str
    ) -> str:
        """Adds an evaluation of stylised views: stored and shared, or if large streamed."""
        data, side, rounds = self.experiment.data, self.style.side, images.rounds
        banks = images.banks or [self.experiment.bank_of(method)]
        if images.by_class and not all(map(self.experiment.has_every_class, banks)):
            raise StylebenchError(f"{evaluation.name}: the bank of `{method}` lacks some classes.")
        stylizer = self.style.exact if images.exact else self.style.stylizer
        inputs = {"data": self.data, "stylizer": stylizer}
        inputs |= {f"bank{index}": self.bank(bank, seed) for index, bank in enumerate(banks)}
        settings: dict[str, Any] = {"rounds": rounds, "by_class": images.by_class, "seed": seed}
        gflop = (1 + rounds) * data.extent.test * cost.vgg_gflop(self.experiment.style.depth, side)
        an_image_gb = rounds * 3 * min(side, data.extent.side) ** 2 / 1e9
        if (stored_gb := an_image_gb * data.extent.test) > cost.MAX_STYLISED_GB:
            # In whole chunks of the stylizer's, so that the styles are those of stored views.
            shard = 64 * min(8, max(1, int(cost.MAX_STYLISED_GB / an_image_gb / 64)))
            streamed = evaluation.settings | {"streamed": settings | {"shard": shard}}
            step = self._of_run(evaluation._replace(settings=streamed), train, inputs)
            request = self.builder.steps[step].request
            assert request
            request.gflop += gflop
            request.seconds += gflop / step_times.stylizer_rate(self.experiment, side)
            request.memory_gb += 2 * shard * an_image_gb
            request.shares_gpu = False
            return step
        request = self.style.request(gflop, 2 * cost.VGG_CONVOLUTIONS * cost.WITHOUT_GRADIENTS)
        label = f"{data.name}-seed{seed}"
        stylised = self.builder.add(
            "stylised", label, inputs, request=request, disk_gb=stored_gb, **settings
        )
        return self._of_run(evaluation, train, {"stylised": stylised})
