"""What MixStyle, EFDMix, DSU and MoEx share: each alters hidden features at some sites, by chance.

An eager step skips the sites that its draws leave alone. A CUDA graph can't choose, so it alters
the features at every site, and keeps the result where a flag says so. Both draw the same numbers.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from stylebench.core import fast_path
from stylebench.core.batch import Batch, Replayable, Scored, cross_entropy
from stylebench.core.hardware import sent
from stylebench.models.classifier import Classifier


class HiddenFeatures(Replayable):
    shapes: list[torch.Size]  # (C, H, W) at each site, for the batches of the last `fit`

    def __init__(self, p: float) -> None:
        super().__init__()
        self.p = p

    @abstractmethod
    def sites(self, model: Classifier) -> tuple[Sequence[nn.Module], range]:
        """Returns the network's parts in order, and the indices of those whose output it alters."""

    @abstractmethod
    def draw_site(self, batch: Batch, rng: Generator, shape: torch.Size) -> Sequence[Tensor]:
        """Returns all that is random at one site, whose features are (C, H, W) for an image."""

    @abstractmethod
    def alter(self, features: Tensor, *drawn: Tensor) -> Tensor: ...

    def relabel(self, batch: Batch, *drawn: Tensor) -> Tensor:
        """Returns the targets of a batch that was altered at a site."""
        return batch.targets

    def forward(self, model: Classifier, batch: Batch, rng: Generator) -> Scored:
        def at_site(features: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
            if rng.random() >= self.p:
                return features, batch.targets
            drawn = self.draw_site(batch, rng, features.shape[1:])
            return self.alter(features, *drawn), self.relabel(batch, *drawn)

        return self._loss(model, batch, at_site)

    def fit(self, model: Classifier, batch: Batch) -> None:
        def at_site(features: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
            self.shapes.append(features.shape[1:])
            return features, batch.targets

        self.shapes, was_training = [], model.training
        with torch.no_grad(), fast_path.eagerly():
            self._loss(model.eval(), Batch(batch.images[:2], batch.targets[:2]), at_site)
        model.train(was_training)

    def draw(self, batch: Batch, rng: Generator) -> Sequence[Tensor]:
        """Returns a flag for each site, and then each site's draws."""
        flags, drawn = [], list[Tensor]()
        for shape in self.shapes:
            flags.append(rng.random() < self.p)
            # A site that is left alone needs tensors too, which must not move the method's stream.
            drawn += self.draw_site(batch, rng if flags[-1] else np.random.default_rng(0), shape)
        return sent(np.array(flags, bool), batch.images.device), *drawn

    def score(self, model: Classifier, batch: Batch, drawn: Sequence[Tensor]) -> Scored:
        flags, *rest = drawn
        each = len(rest) // max(1, len(flags))
        by_site = ((flag, rest[n * each : (n + 1) * each]) for n, flag in enumerate(flags))

        def at_site(features: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
            flag, own = next(by_site)
            targets = self.relabel(batch, *own).where(flag, batch.targets)
            return _altered_if(flag, self, features, *own), targets

        return self._loss(model, batch, at_site)

    def _loss(
        self,
        model: Classifier,
        batch: Batch,
        at_site: Callable[[Tensor, Batch], tuple[Tensor, Tensor]],
    ) -> Scored:
        (parts, sites), features = self.sites(model), model.standardise(batch.images)
        for index, part in enumerate(parts):
            features = part(features)
            if index in sites:
                features, targets = at_site(features, batch)
                batch = batch._replace(targets=targets)
        return cross_entropy(model.head(features), batch.targets)


@fast_path.compiled("the mixing")
def _altered_if(flag: Tensor, method: HiddenFeatures, features: Tensor, *drawn: Tensor) -> Tensor:
    # In the features' own layout: the next stage would be compiled anew for another.
    return features.where(~flag, method.alter(features, *drawn))
