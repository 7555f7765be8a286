"""StyleCutMix (Hong, Choi and Kim, CVPR 2021): CutMix whose two parts exchange some style."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.random import Generator
from torch import Tensor

from stylebench.augment.pairs import Box, draw_partners, mix_targets
from stylebench.core.batch import Batch, Resources, Transform
from stylebench.spec.methods import StyleCutMixSettings, StyleCutSettings
from stylebench.style.stylizer import load_stylizer
from stylebench.style.transfer import Transfer

# (batch, partners, rng) -> (N,): how much of its own style each part keeps.
GammaRule = Callable[[Batch, Tensor, Generator], Tensor]


def stylecutmix(
    batch: Batch,
    partners: Tensor,
    stylizer: Transfer,
    box: Box,
    r_s: float,
    gamma: Tensor,
    r: float,
) -> Batch:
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


def transform_with(
    gamma_rule: GammaRule,
    stylizer: Transfer,
    settings: StyleCutSettings,
    batch: Batch,
    rng: Generator,
) -> Batch:
    if rng.random() >= settings.p:
        return batch
    partners, box = draw_partners(batch, rng), Box.draw(batch, settings.alpha, rng)
    r_s = rng.beta(settings.alpha, settings.alpha)
    gamma = gamma_rule(batch, partners, rng)
    return stylecutmix(batch, partners, stylizer, box, r_s, gamma, settings.r)


def transform(
    stylizer: Transfer, settings: StyleCutMixSettings, batch: Batch, rng: Generator
) -> Batch:
    def one_for_the_batch(batch: Batch, partners: Tensor, rng: Generator) -> Tensor:
        drawn = rng.beta(settings.gamma_alpha, settings.gamma_alpha)
        gamma = drawn if settings.gamma is None else settings.gamma
        return batch.images.new_full(partners.shape, gamma)

    return transform_with(one_for_the_batch, stylizer, settings, batch, rng)


def build(given: dict[str, Any], resources: Resources) -> Transform:
    stylizer = load_stylizer(resources.files["stylizer"], resources.device)
    return partial(transform, stylizer, StyleCutMixSettings(**given))
