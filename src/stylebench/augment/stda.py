"""STDA-inf's style training (Hong, Zou and Ma, ICIC 2021): a new style, the same label."""

from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from stylebench.core.batch import Batch, Resources, Transform
from stylebench.spec.methods import StdaSettings
from stylebench.style.bank import Bank
from stylebench.style.stylizer import load_stylizer


def build(given: dict[str, Any], resources: Resources) -> Transform:
    settings = StdaSettings(**given)
    files, device = resources.files, resources.device
    stylizer = load_stylizer(files["stylizer"], device)
    bank = Bank.load([files["bank"]], stylizer, device)

    def transform(batch: Batch, rng: Generator) -> Batch:
        chosen = np.flatnonzero(rng.random(len(batch.images)) < settings.p)
        if not len(chosen):
            return batch
        rows = torch.as_tensor(chosen, device=device)
        if settings.styles == "same_class":
            styles = bank.draw_from(batch.targets[rows].argmax(1), rng)
        else:
            styles = bank.draw(len(rows), rng)
        images = batch.images.clone()
        images[rows] = stylizer(
            images[rows], styles, None if batch.rows is None else batch.rows[rows]
        )
        return Batch(images, batch.targets)

    return transform
