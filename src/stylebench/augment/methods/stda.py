"""STDA-inf's style training (Hong, Zou and Ma, ICIC 2021): a new style, the same label."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from stylebench.core.batch import Batch, Resources, Transform
from stylebench.core.hardware import sent
from stylebench.spec.methods import StdaSettings
from stylebench.style.bank import Bank
from stylebench.style.stylizer import load_stylizer
from stylebench.style.transfer import Transfer


def transform(
    stylizer: Transfer, bank: Bank, settings: StdaSettings, batch: Batch, rng: Generator
) -> Batch:
    chosen = np.flatnonzero(rng.random(len(batch.images)) < settings.p)
    if not len(chosen):
        return batch
    rows = sent(chosen, batch.images.device)
    if settings.styles == "same_class":
        styles = bank.draw_from(batch.targets[rows].argmax(1), rng)
    else:
        styles = bank.draw(len(rows), rng)
    images = batch.images.clone()
    images[rows] = stylizer(images[rows], styles, None if batch.rows is None else batch.rows[rows])
    return Batch(images, batch.targets)


def build(given: dict[str, Any], resources: Resources) -> Transform:
    stylizer = load_stylizer(resources.files["stylizer"], resources.device)
    bank = Bank.load([resources.files["bank"]], stylizer, resources.device)
    return partial(transform, stylizer, bank, StdaSettings(**given))
