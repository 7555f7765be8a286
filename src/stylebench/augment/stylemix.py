"""StyleMix (Hong, Choi and Kim, CVPR 2021): blends content and style at separate ratios."""

from typing import Any

from numpy.random import Generator
from torch import Tensor

from stylebench.augment.pairs import draw_partners, mix_targets
from stylebench.core.batch import Batch, Resources, Transform
from stylebench.spec.methods import StyleMixSettings
from stylebench.style.adain import Moments, adain
from stylebench.style.stylizer import Stylizer


def feature_weights(r_c: float, r_s: float, t: float) -> tuple[float, float, float, float]:
    """Eq. 4's weights of f11, f22, f12 and f21, where fij has content i and style j."""
    return t, 1 - r_c - r_s + t, r_c - t, r_s - t


def stylemix(
    batch: Batch, partners: Tensor, stylizer: Stylizer, r_c: float, r_s: float, t: float, r: float
) -> Batch:
    f22 = stylizer.encode(batch.images)
    f11 = f22[partners]
    style2 = Moments.of(f22)
    f12, f21 = adain(f11, style2), adain(f22, style2.take(partners))  # Eq. 2
    w11, w22, w12, w21 = feature_weights(r_c, r_s, t)
    images = stylizer.decode(w11 * f11 + w22 * f22 + w12 * f12 + w21 * f21, batch.images.shape[2:])
    return Batch(images, mix_targets(batch, partners, r * r_c + (1 - r) * r_s))  # Eq. 5, 6


def build(given: dict[str, Any], resources: Resources) -> Transform:
    settings = StyleMixSettings(**given)
    stylizer = Stylizer.load(resources.files["stylizer"], resources.device)

    def transform(batch: Batch, rng: Generator) -> Batch:
        if rng.random() >= settings.p:
            return batch
        r_c, r_s = rng.beta(settings.alpha, settings.alpha, size=2).tolist()
        # Not `rng.uniform`, which raises when rounding puts the bounds the wrong way round.
        least, most = max(0, r_c + r_s - 1), min(r_c, r_s)
        t = least + rng.random() * (most - least)
        return stylemix(batch, draw_partners(batch, rng), stylizer, r_c, r_s, t, settings.r)

    return transform
