"""The steps of an experiment's style network. Each is planned only when something asks for it."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any

from stylebench.plan import cost, step_times
from stylebench.plan.builder import Builder
from stylebench.plan.inputs import existing_weights, weights_fingerprint
from stylebench.sources.catalogue import EXTENTS
from stylebench.spec.data import OWN, DataSettings
from stylebench.spec.experiment import Experiment
from stylebench.spec.style import SHIPPED, SHIPPED_FILE
from stylebench.store.step import Request

STREAMING_CPUS = 8
# An H100 takes 5,500 crops a second. One core makes 540 of them.
IMAGENET_CPUS = 12
PICTURE_SIDE = 256


class StyleChain:
    def __init__(self, builder: Builder, experiment: Experiment) -> None:
        self.builder, self.experiment, self.style = builder, experiment, experiment.style
        self.data = self.trained_on = builder.data(experiment.data)
        self.side = self.style.size or experiment.data.extent.side
        self.label = f"{experiment.data.name}-{self.style.encoder.architecture}"

    def on(self, data: str) -> "StyleChain":
        """Returns the chain for a part of the training images. A student knows them by row."""
        other = StyleChain(self.builder, self.experiment)
        other.trained_on = data
        return other

    def request(
        self,
        gflop: float,
        layers: float = math.inf,
        gpus: int = 1,
        data: DataSettings | None = None,
        rate: float | None = None,
    ) -> Request:
        """`layers` are the convolutions to compile; those without gradients count less.

        `rate` is an H100's GFLOP a second at this work; by default that of stylising.
        """
        data, compile_ = data or self.experiment.data, self.experiment.training.compile
        streaming = IMAGENET_CPUS if data.name == "imagenet" else STREAMING_CPUS
        cpus = max(self.builder.study.threads, streaming if data.streamed else 1)
        repays = gflop > layers * cost.COMPILING_GFLOP
        compiles = repays if compile_ == "auto" else compile_
        return Request(
            gpus=gpus,
            cpus=gpus * cpus,
            memory_gb=gpus * (cost.memory_gb(data) + compiles * cost.COMPILER_MEMORY_GB),
            gflop=gflop,
            seconds=gflop / (rate or step_times.stylizer_rate(self.experiment, self.side)),
            compile=compile_,
            repays_compiling=repays,
            shares_gpu=gpus == 1 and gflop < cost.SMALL_GFLOP,
        )

    @cached_property
    def _teaching_images(self) -> tuple[str, int | None]:
        """What the network is calibrated and trained on, and the size that it is brought to."""
        if not self.style.images:
            return self.data, self.style.size
        name = self.builder.first_at_hand(self.style.images, 4, "style.images")
        return self.builder.images(name), None

    @cached_property
    def _judge(self) -> dict[str, Path]:
        """The user's copy of the judge, if any. It computes no result, so it enters no name."""
        path = self.style.judge
        return {"judge": existing_weights(path, "style.judge")} if path else {}

    def _published(self, part: str, inputs: dict[str, str]) -> str:
        path = getattr(self.style.adain, part)
        source = weights_fingerprint(path, f"style.adain.{part}")
        paths = {part: path} | self._judge
        return self.builder.add("adain", part, inputs, source_paths=paths, source=source)

    def _imported(self, part: str, path: Path) -> str:
        paths = {"stylizer": SHIPPED_FILE if path == SHIPPED else path} | self._judge
        given: dict[str, Any] = {"source": weights_fingerprint(paths["stylizer"], "style.weights")}
        if path == SHIPPED:
            given["shipped"] = self.style.encoder.architecture
            # The job accepts only the very weights of the hub, so a copy enters no name.
            if vgg := self.style.encoder.weights:
                paths["weights"] = existing_weights(vgg, "style.encoder.weights")
        return self.builder.add("imported", part, {}, source_paths=paths, part=part, **given)

    @cached_property
    def encoder(self) -> str:
        if self.style.weights:
            return self._imported("encoder", self.style.weights)
        if self.style.adain:
            return self._published("encoder", {})
        (data, size), encoder = self._teaching_images, self.style.encoder
        weights = encoder.weights
        return self.builder.add(
            "encoder",
            f"{self.builder.steps[data].label}-{encoder.architecture}",
            {"data": data},
            source_paths={"weights": weights} if weights else {},
            encoder=encoder.model_dump(exclude={"weights"}),
            source=weights_fingerprint(weights, "style.encoder.weights") if weights else "hub",
            size=size,
        )

    @cached_property
    def decoder(self) -> str:
        style = self.style
        if style.weights:
            return self._imported("decoder", style.weights)
        if style.adain:
            return self._published("decoder", {"encoder": self.encoder})
        data, size = self._teaching_images
        name = self.builder.steps[data].label
        # No picture set is larger than Caltech-256.
        as_large = DataSettings.model_validate({"name": name if name in EXTENTS else "caltech256"})
        as_large = self.experiment.data if name == OWN else as_large
        own_side = as_large.extent.side if name == as_large.name else PICTURE_SIDE
        gflop = cost.decoder_gflop(style, size or style.decoder.crop or own_side)
        return self.builder.add(
            "decoder",
            f"{self.builder.steps[self.encoder].label}-{style.depth}",
            {"data": data, "encoder": self.encoder},
            source_paths=self._judge,
            request=self.request(
                gflop,
                3 * cost.VGG_CONVOLUTIONS,
                data=as_large,
                rate=step_times.decoder_rate(self.experiment),
            ),
            decoder=style.decoder,
            depth=style.depth,
            size=size,
            precision=style.precision,
        )

    @cached_property
    def stylizer(self) -> str:
        if self.style.stylizer == "exact":
            return self.exact
        return self.builder.add(
            "student",
            self.builder.steps[self.exact].label,
            {"data": self.trained_on, "teacher": self.exact},
            request=self.request(cost.student_gflop(self.experiment), 2 * cost.VGG_CONVOLUTIONS),
            student=self.style.student,
        )

    @cached_property
    def exact(self) -> str:
        inputs = {"data": self.data, "encoder": self.encoder, "decoder": self.decoder}
        return self.builder.add(
            "stylizer",
            f"{self.label}-{self.style.depth}",
            inputs,
            source_paths=self._judge,
            request=self.request(gflop=0),
            size=self.style.size,
            precision=self.style.precision,
        )

    @cached_property
    def distances(self) -> str:
        settings, model = self.style.distances, self.experiment.model
        if settings.file:
            return self._distances_in(settings.file)
        moments: dict[str, Any] = (
            {"standardised": [model.mean, model.std]} if settings.standardised else {}
        )
        gflop = self.experiment.data.extent.train * cost.vgg_gflop("relu4_1", self.side)
        return self.builder.add(
            "distances",
            self.label,
            {"data": self.data, "encoder": self.encoder},
            request=self.request(gflop, cost.VGG_CONVOLUTIONS * cost.WITHOUT_GRADIENTS),
            distances=settings.model_dump(include={"median", "precision"}),
            size=self.style.size,
            **moments,
        )

    def _distances_in(self, file: Path) -> str:
        return self.builder.add(
            "distances",
            f"{self.experiment.data.name}-file",
            {"data": self.data},
            code=["stylebench.style.distance_files:read_distances"],
            source_paths={"distances": file},
            request=Request(
                gpus=0, cpus=1, memory_gb=cost.memory_gb(self.experiment.data), gflop=0
            ),
            source=weights_fingerprint(file, "style.distances.file"),
        )
