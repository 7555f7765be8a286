"""Reads a study's tidy tables back, and words the scale at which they were measured."""

import pandas as pd

from stylebench.plan.record import Record
from stylebench.plan.steps import Plan


def read_tidy(plan: Plan, name: str) -> pd.DataFrame:
    # A method may be called `NA`, `None` or `1`.
    path = plan.results / f"{name}.csv"
    return pd.read_csv(path, dtype={"method": str}, keep_default_na=False, na_values=[""])


def scale_of(plan: Plan) -> str:
    study = plan.study
    images = Record.load(plan.shared["data"]).findings
    hardware = sorted({Record.load(run.train).hardware for run in plan.runs})
    return (
        f"Reduced study: {study.data.name}, {images['train']:,} training and {images['test']:,} "
        f"test images, {study.model.name} of width {study.model.width}, {study.training.epochs} "
        f"epochs, {study.style.encoder.architecture} stylizer at {study.style.depth}, on "
        f"{' and '.join(hardware)}."
    )
