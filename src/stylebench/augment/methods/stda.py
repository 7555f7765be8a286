"""STDA-inf's style training (Hong, Zou and Ma, ICIC 2021): a new style, the same label."""

from typing import Literal

import numpy as np
import torch
from numpy.random import Generator

from stylebench.core.batch import Batch
from stylebench.core.hardware import sent
from stylebench.spec.base import Offline, Share
from stylebench.style.bank import Bank
from stylebench.style.transfer import Transfer

PART_INFO = {"order": -10, "stylizer_passes": 2}  # it stylises the whole image, before the crop


def transform(
    batch: Batch,
    rng: Generator,
    stylizer: Transfer,
    bank: Bank,
    p: Share = 0.3,
    styles: Literal["any_class", "same_class"] = "any_class",
    offline: Offline = False,
    keep_originals: bool = False,
) -> Batch:
    chosen = np.flatnonzero(rng.random(len(batch.images)) < p)
    if not len(chosen):
        return batch
    rows = sent(chosen, batch.images.device)
    if styles == "same_class":
        drawn = bank.draw_from(batch.targets[rows].argmax(1), rng)
    else:
        drawn = bank.draw(len(rows), rng)
    stylised = stylizer(batch.images[rows], drawn, None if batch.rows is None else batch.rows[rows])
    if keep_originals:
        targets = torch.cat([batch.targets, batch.targets[rows]])
        return Batch(torch.cat([batch.images, stylised]), targets)
    images = batch.images.clone()
    images[rows] = stylised
    return Batch(images, batch.targets)
