"""The style methods, called as torchvision's `CutMix` is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import one_hot

from stylebench.augment.methods import stda, stylecutmix, stylecutmix_auto, stylemix
from stylebench.core.batch import Batch
from stylebench.core.frozen import Frozen
from stylebench.core.hardware import sent, without_autocast
from stylebench.core.pixels import to_uint8
from stylebench.nn.base import (
    LazyCompile,
    Source,
    Styles,
    as_unit_floats,
    beside,
    file_of,
    stylizer_of,
    torch_stream,
)
from stylebench.spec.parts import Part
from stylebench.style.distances import load_distances
from stylebench.style.student import Student


class Augmentation(Frozen, ABC):
    def __init__(self, source: Source, num_classes: int | None) -> None:
        super().__init__()
        self.stylizer, self.num_classes = stylizer_of(source), num_classes
        self.lazy_compile = LazyCompile()
        if isinstance(self.stylizer, Student):  # it knows the study's images, in the study's order
            self.stylizer.known = self.stylizer.known[:0].clone()

    @abstractmethod
    def transform(self, batch: Batch, rng: Generator) -> Batch: ...

    @torch.no_grad()
    def remember(self, batches: Iterable[Tensor]) -> None:
        """Encode a data set's images once, in order. Calls that give `rows` then run no VGG.

        Only a distilled stylizer gains from this.
        """
        if isinstance(student := self.stylizer, Student):
            styles = (student.style_of(as_unit_floats(x.to(student.known.device))) for x in batches)
            student.known = torch.cat([torch.stack(style, 1).flatten(2) for style in styles])

    @torch.no_grad()
    def forward(
        self,
        images: Tensor | Sequence[Any],
        labels: Tensor | None = None,
        *,
        rows: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """`labels` are (N,) classes or (N, classes) soft labels. The result has soft labels."""
        if isinstance(images, Sequence):  # as in `mix(default_collate(samples))`
            images, labels = images
        if not isinstance(images, Tensor):
            raise TypeError(f"Give (images, labels) as two tensors, not a {type(images).__name__}.")
        if rows is not None and isinstance(self.stylizer, Student) and not len(self.stylizer.known):
            raise ValueError("`rows` are indices of the images given to `remember`: call it first.")
        rows = None if rows is None else sent(rows, images.device)
        batch = Batch(as_unit_floats(images), self._targets(labels, images), rows)
        with self.lazy_compile.of_a_call(images.device), without_autocast(images.device):
            mixed, targets, _ = self.transform(batch, torch_stream())
        is_8_bit = images.dtype == torch.uint8
        return (to_uint8(mixed) if is_8_bit else mixed.to(images.dtype)).contiguous(), targets

    def _targets(self, labels: Tensor | None, images: Tensor) -> Tensor:
        if labels is None or labels.ndim not in (1, 2) or len(labels) != len(images):
            raise ValueError(f"{len(images)} images need labels of (N,) or (N, classes).")
        if labels.shape[1:] == (1,):
            labels = labels[:, 0]
        if labels.ndim == 1:
            if labels.is_floating_point():
                raise ValueError("Labels that are class numbers should be integers.")
            if self.num_classes is None:
                raise ValueError("Labels that are class numbers need `num_classes`.")
            labels = one_hot(labels.long(), self.num_classes)
        if self.num_classes not in (None, labels.shape[1]):
            raise ValueError(f"The labels have {labels.shape[1]} classes, not {self.num_classes}.")
        return labels.to(images.device, torch.float32)


class StyleMix(Augmentation):
    """`settings` are `p`, `alpha` and `r`."""

    def __init__(self, source: Source, *, num_classes: int | None = None, **settings: Any) -> None:
        super().__init__(source, num_classes)
        self.settings = Part.read("stylemix", settings).arguments

    def transform(self, batch: Batch, rng: Generator) -> Batch:
        return stylemix.transform(batch, rng, self.stylizer, **self.settings)


class StyleCutMix(Augmentation):
    """`settings` are `p`, `alpha`, `r`, and `gamma` or `gamma_alpha`."""

    def __init__(self, source: Source, *, num_classes: int | None = None, **settings: Any) -> None:
        super().__init__(source, num_classes)
        self.settings = Part.read("stylecutmix", settings).arguments

    def transform(self, batch: Batch, rng: Generator) -> Batch:
        return stylecutmix.transform(batch, rng, self.stylizer, **self.settings)


class AutoStyleCutMix(Augmentation):
    """Labels must number the classes as the study did. `settings`: `p`, `alpha`, `r`, `delta`."""

    distances: Tensor

    def __init__(
        self,
        source: Source,
        *,
        num_classes: int | None = None,
        distances: Tensor | Source | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(distances, Tensor):
            distances = distances or beside(source, "distances", "distances")
            distances = load_distances(file_of(distances, "distances"))
        if num_classes not in (None, len(distances)):
            raise ValueError(f"The distances are for {len(distances)} classes, not {num_classes}.")
        super().__init__(source, len(distances))
        self.settings = Part.read("stylecutmix_auto", settings).arguments
        self.register_buffer("distances", distances.float())

    def transform(self, batch: Batch, rng: Generator) -> Batch:
        return stylecutmix_auto.transform(
            batch, rng, self.stylizer, self.distances, **self.settings
        )


class STDA(Augmentation):
    """Each image, with the chance `p`, takes one of `styles`: by default the study's bank."""

    def __init__(
        self,
        source: Source,
        *,
        num_classes: int | None = None,
        styles: Tensor | Source | None = None,
        p: float = Part.read("stda", {}).arguments["p"],
    ) -> None:
        super().__init__(source, num_classes)
        self.settings = Part.read("stda", {"p": p}).arguments
        self.styles = Styles(
            self.stylizer, beside(source, "bank", "styles") if styles is None else styles
        )

    def transform(self, batch: Batch, rng: Generator) -> Batch:
        return stda.transform(batch, rng, self.stylizer, self.styles.bank, **self.settings)
