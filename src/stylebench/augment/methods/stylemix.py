"""StyleMix (Hong, Choi and Kim, CVPR 2021): blends content and style at separate ratios."""

from numpy.random import Generator
from torch import Tensor

from stylebench.augment.pairs import draw_partners, mix_targets
from stylebench.core.batch import Batch, Resources
from stylebench.spec.base import Positive, Share
from stylebench.style.standardised import Standardised
from stylebench.style.transfer import Transfer

PART_INFO = {"order": 50, "stylizer_passes": 2}


def feature_weights(r_c: float, r_s: float, t: float) -> tuple[float, float, float, float]:
    """Eq. 4's weights of f11, f22, f12 and f21, where fij has content i and style j."""
    return t, 1 - r_c - r_s + t, r_c - t, r_s - t


def stylemix(
    batch: Batch, partners: Tensor, stylizer: Transfer, r_c: float, r_s: float, t: float, r: float
) -> Batch:
    content = stylizer.content_of(batch.images, batch.rows)
    features = stylizer.blend(content, partners, feature_weights(r_c, r_s, t))
    images = stylizer.decode(features, batch.images.shape[2:])
    return Batch(images, mix_targets(batch, partners, r * r_c + (1 - r) * r_s))  # Eq. 5, 6


def transform(
    batch: Batch,
    rng: Generator,
    stylizer: Transfer,
    p: Share = 0.2,
    alpha: Positive = 0.5,
    r: Share = 0.7,
    standardised: bool = False,
    resources: Resources | None = None,
) -> Batch:
    if rng.random() >= p:
        return batch
    stylizer = Standardised(stylizer, resources) if standardised else stylizer
    r_c, r_s = rng.beta(alpha, alpha, size=2).tolist()
    # Not `rng.uniform`, which raises when rounding puts the bounds the wrong way round.
    least, most = max(0, r_c + r_s - 1), min(r_c, r_s)
    t = least + rng.random() * (most - least)
    return stylemix(batch, draw_partners(batch, rng), stylizer, r_c, r_s, t, r)
