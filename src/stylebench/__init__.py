"""A benchmark suite for style-based data augmentation."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from pandas import DataFrame

# What a study folder's Snakefile includes.
WORKFLOW = Path(__file__).parent / "template" / "Snakefile"


def run(
    study: str | Path,
    config: Mapping[str, Any] | None = None,
    *,
    cores: int | Literal["all"] = "all",
    profile: str | Path | None = None,
) -> "DataFrame":
    """Runs what is due of a study file, in the current folder, and returns its `metrics.csv`.

    `config`, `cores` and `profile` are Snakemake's options of those names, as in
    `run("config/study.yaml", {"seeds": [0]}, profile="slurm")`. Raises
    `stylebench.errors.StylebenchError` if a setting is refused or a job fails.
    """
    # Every job imports this package, and few of them need pandas.
    from stylebench.runner.from_python import run_study

    return run_study(WORKFLOW, study, config or {}, cores, profile)
