"""STDA-inf's in-data training (Hong, Zou and Ma, ICIC 2021): a new style, the same label."""

from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from stylebench.core.batch import Batch, Resources, Transform
from stylebench.spec.methods import StdaSettings
from stylebench.style.bank import draw_styles, load_styles
from stylebench.style.stylizer import Stylizer


def build(given: dict[str, Any], resources: Resources) -> Transform:
    settings = StdaSettings(**given)
    files, device = resources.files, resources.device
    stylizer = Stylizer.load(files["encoder"], files["decoder"], device)
    bank = load_styles(files["bank"], stylizer, device)

    def transform(batch: Batch, rng: Generator) -> Batch:
        chosen = np.flatnonzero(rng.random(len(batch.images)) < settings.p)
        if not len(chosen):
            return batch
        rows = torch.as_tensor(chosen, device=device)
        images = batch.images.clone()
        images[rows] = stylizer(images[rows], draw_styles(bank, len(rows), rng))
        return batch._replace(images=images)

    return transform
