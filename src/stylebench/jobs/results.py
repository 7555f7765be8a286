"""Reads a study's tidy tables back, and words the scale at which they were measured."""

import pandas as pd

from stylebench.plan.record import Record
from stylebench.plan.steps import Plan
from stylebench.spec.data import EXTENTS


def read_tidy(plan: Plan, name: str) -> pd.DataFrame:
    # A method may be called `NA`, `None` or `1`.
    path = plan.results / f"{name}.csv"
    return pd.read_csv(path, dtype={"method": str}, keep_default_na=False, na_values=[""])


def scale_of(plan: Plan) -> str:
    study = plan.study
    images = Record.load(plan.shared["data"]).findings
    hardware = sorted({Record.load(run.train).hardware for run in plan.runs})
    size = study.style.size or EXTENTS[study.data.name].side
    return (
        f"Reduced study: {study.data.name}, {images['train']:,} training and {images['test']:,} "
        f"test images, {study.model.name} of width {study.model.width}, "
        f"{study.training.epochs}-epoch schedule, {study.style.encoder.architecture} stylizer at "
        f"{study.style.depth} and {size} px, on {' and '.join(hardware)}."
    )
