"""Reads a study's tidy tables back."""

import pandas as pd

from stylebench.errors import StylebenchError
from stylebench.plan.steps import Plan


def read_tidy(plan: Plan, name: str) -> pd.DataFrame:
    # A method may be called `NA`, `None` or `1`.
    path = plan.results / f"{name}.csv"
    frame = pd.read_csv(path, dtype={"method": str}, keep_default_na=False, na_values=[""])
    if frame.empty and name == "metrics":
        raise StylebenchError("No run is finished and evaluated yet, so there is nothing to show.")
    return frame
