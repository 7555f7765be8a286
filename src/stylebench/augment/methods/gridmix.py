"""GridMix (Baek, Bang and Shim, Pattern Recognition 2021), reconstructed from its description.

Each cell of a grid comes from one of two images, and a second head must name each cell's class.
"""

from collections.abc import Sequence

from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from stylebench.augment.pairs import draw_partners, mix_targets
from stylebench.core.batch import Batch, Replayable, Resources, Scored, cross_entropy
from stylebench.core.hardware import sent
from stylebench.models.classifier import Classifier
from stylebench.spec.base import NonNegative, Pixels, Positive, Share


def gridmix(batch: Batch, partners: Tensor, cells: Tensor) -> tuple[Batch, Tensor]:
    """Returns the mix and its (N, classes, G, G) targets. The partner shows at `cells` of 1."""
    mask = functional.interpolate(cells, batch.images.shape[2:], mode="nearest-exact")
    images = batch.images.lerp(batch.images[partners], mask)
    targets = batch.targets[:, :, None, None]
    mixed = Batch(images, mix_targets(batch, partners, mask.mean((2, 3))))
    return mixed, targets.lerp(targets[partners], cells)


class Objective(Replayable):
    def __init__(
        self,
        resources: Resources,
        p: Share = 1.0,
        grid: Pixels = 4,
        alpha: Positive = 1.0,
        cell_weight: NonNegative = 0.15,
    ) -> None:
        super().__init__()
        self.p, self.grid, self.alpha, self.cell_weight = p, grid, alpha, cell_weight
        self.cell_head = nn.Sequential(
            nn.AdaptiveAvgPool2d(self.grid), nn.Conv2d(resources.channels, resources.classes, 1)
        )

    def draw(self, batch: Batch, rng: Generator) -> Sequence[Tensor]:
        share = rng.beta(self.alpha, self.alpha) if rng.random() < self.p else 0
        drawn = rng.random((len(batch.images), 1, self.grid, self.grid)) < share
        return draw_partners(batch, rng), sent(drawn, batch.images.device).float()

    def score(self, model: Classifier, batch: Batch, drawn: Sequence[Tensor]) -> Scored:
        mixed, cell_targets = gridmix(batch, *drawn)
        features = model.stages(model.standardise(mixed.images))
        whole = cross_entropy(model.head(features), mixed.targets)
        by_cell = cross_entropy(self.cell_head(features), cell_targets)
        return whole._replace(loss=whole.loss + self.cell_weight * by_cell.loss)
