"""StyleCutMix (Hong, Choi and Kim, CVPR 2021): CutMix whose two parts exchange some style."""

from numpy.random import Generator
from torch import Tensor

from stylebench.augment.pairs import Box, draw_partners, mix_targets
from stylebench.core.batch import Batch, Resources
from stylebench.spec.base import Positive, Share
from stylebench.style.standardised import Standardised
from stylebench.style.transfer import Transfer

PART_INFO = {"order": 60, "stylizer_passes": 3}


def stylecutmix(
    batch: Batch,
    partners: Tensor,
    stylizer: Transfer,
    box: Box,
    r_s: float,
    gamma: Tensor,
    r: float,
) -> Batch:
    """Returns the mixed batch. `gamma` (N,) is how much of its own style each region keeps."""
    x1, x2, shape = batch.images[partners], batch.images, batch.images.shape[2:]
    two = stylizer.content_of(x2, batch.rows)
    one, kept = two.take(partners), gamma[:, None, None, None]
    # Eq. 2, 8 and 9. Eq. 11 reads g12 only inside the box, and g21 only outside it.
    g12 = stylizer.decode(stylizer.restyle(one, two.moments), shape, [box]).lerp(x1, kept)
    g21 = stylizer.decode(stylizer.restyle(two, one.moments), shape, box.outside(*shape)).lerp(
        x2, kept
    )
    # Eq. 11, where T is r_s inside the box and 0 outside it.
    images = box.paste(inside=g12.lerp(x1, r_s), outside=x2.lerp(g21, r_s))
    area = box.share_of(images)
    style_share = gamma[:, None] * area + (1 - gamma[:, None]) * r_s
    return Batch(images, mix_targets(batch, partners, r * area + (1 - r) * style_share))  # Eq. 12


def transform(
    batch: Batch,
    rng: Generator,
    stylizer: Transfer,
    p: Share = 0.5,
    alpha: Positive = 1.0,
    r: Share = 0.7,
    gamma: Share | None = None,
    gamma_alpha: Positive = 0.8,
    standardised: bool = False,
    resources: Resources | None = None,
) -> Batch:
    if rng.random() >= p:
        return batch
    stylizer = Standardised(stylizer, resources) if standardised else stylizer
    partners, box = draw_partners(batch, rng), Box.draw(batch, alpha, rng)
    r_s, drawn = rng.beta(alpha, alpha), rng.beta(gamma_alpha, gamma_alpha)
    gammas = batch.images.new_full(partners.shape, drawn if gamma is None else gamma)
    return stylecutmix(batch, partners, stylizer, box, r_s, gammas, r)
