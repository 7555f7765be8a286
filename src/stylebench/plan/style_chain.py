"""The steps of an experiment's style network. Each is planned only when something asks for it."""

from functools import cached_property

from stylebench.plan import cost
from stylebench.plan.builder import Builder
from stylebench.plan.sources import weights_fingerprint
from stylebench.plan.steps import Request
from stylebench.spec.data import EXTENTS, OWN, DataSettings
from stylebench.spec.experiment import Experiment

STREAMING_CPUS = 8
PICTURE_SIDE = 256


class StyleChain:
    def __init__(self, builder: Builder, experiment: Experiment) -> None:
        self.builder, self.experiment, self.style = builder, experiment, experiment.style
        self.data = builder.data(experiment.data)
        self.side = self.style.size or experiment.data.extent.side
        self.label = f"{experiment.data.name}-{self.style.encoder.architecture}"

    def request(self, gflop: float, gpus: int = 1, data: DataSettings | None = None) -> Request:
        data = data or self.experiment.data
        cpus = max(self.builder.study.threads, STREAMING_CPUS if data.streamed else 1)
        memory_gb = gpus * cost.memory_gb(data)
        return Request(gpus=gpus, cpus=gpus * cpus, memory_gb=memory_gb, gflop=gflop)

    @cached_property
    def _teaching_images(self) -> tuple[str, int | None]:
        """What the network is calibrated and trained on, and the size that it is brought to."""
        if not self.style.images:
            return self.data, self.style.size
        name = self.builder.first_at_hand(self.style.images, 4, "style.images")
        return self.builder.images(name), None

    def _published(self, part: str, inputs: dict[str, str]) -> str:
        path = getattr(self.style.adain, part)
        source = weights_fingerprint(path, f"style.adain.{part}")
        return self.builder.add("adain", part, inputs, places={part: path}, source=source)

    @cached_property
    def encoder(self) -> str:
        if self.style.adain:
            return self._published("encoder", {})
        (data, size), encoder = self._teaching_images, self.style.encoder
        weights = encoder.weights
        return self.builder.add(
            "encoder",
            f"{self.builder.steps[data].label}-{encoder.architecture}",
            {"data": data},
            places={"weights": weights} if weights else {},
            encoder=encoder.model_dump(exclude={"weights"}),
            source=weights_fingerprint(weights, "style.encoder.weights") if weights else "hub",
            size=size,
        )

    @cached_property
    def decoder(self) -> str:
        style = self.style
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
            request=self.request(gflop, data=as_large),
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
            {"data": self.data, "teacher": self.exact},
            request=self.request(cost.student_gflop(self.experiment)),
            student=self.style.student,
        )

    @cached_property
    def exact(self) -> str:
        inputs = {"data": self.data, "encoder": self.encoder, "decoder": self.decoder}
        return self.builder.add(
            "stylizer",
            f"{self.label}-{self.style.depth}",
            inputs,
            request=self.request(gflop=0),
            size=self.style.size,
            precision=self.style.precision,
        )

    @cached_property
    def distances(self) -> str:
        gflop = self.experiment.data.extent.train * cost.vgg_gflop("relu4_1", self.side)
        return self.builder.add(
            "distances",
            self.label,
            {"data": self.data, "encoder": self.encoder},
            request=self.request(gflop),
            distances=self.style.distances,
            size=self.style.size,
        )
