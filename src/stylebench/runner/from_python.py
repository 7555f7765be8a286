"""Runs a study for `stylebench.run`.

Snakemake gets a process of its own, since it needs the event loop and the signal handlers that a
notebook's kernel holds.
"""

import json
import os
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from stylebench.errors import StylebenchError
from stylebench.plan.imports import listing_of
from stylebench.spec.base import expanded
from stylebench.spec.load import load_study
from stylebench.spec.overrides import read_overrides
from stylebench.store.layout import RESULTS

# Of Snakemake's output, in an error. The workflow ends with its failures and their logs.
LINES_QUOTED = 20
# Pandas would read a method called `NA` as missing, and one called `007` as a number.
NAME_COLUMNS = ("dataset", "model", "method", "split", "metric", "experiment")


def run_study(
    snakefile: Path,
    study: str | Path,
    config: Mapping[str, Any],
    cores: int | str,
    profile: str | Path | None,
) -> pd.DataFrame:
    file, pairs = expanded(study), [_pair(key, value) for key, value in config.items()]
    metrics = RESULTS / load_study([file], read_overrides(pairs), listing_of).name / "metrics.csv"
    options = [f"--snakefile={snakefile}", f"--configfile={file}", f"--cores={cores}"]
    if profile:
        options.append(f"--profile={expanded(profile)}")
    if pairs:
        options += ["--config", *pairs]
    # `all` lacks the metrics when `only` asks for no run.
    _snakemake(["all", str(metrics), *options])
    names = dict.fromkeys(NAME_COLUMNS, str)
    return pd.read_csv(metrics, dtype=names, keep_default_na=False, na_values=[""])


def _pair(key: str, value: Any) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, default=_plain)
    except TypeError as error:
        raise StylebenchError(f"config: {key} can't be written in a study file: {error}") from None
    # Snakemake's command for a Slurm job breaks on a value with both kinds of quote.
    return f"{key}=" + text.replace("'", r"\u0027")


def _plain(value: Any) -> Any:
    """Returns a path, a range, or a number or array of NumPy's as a type that JSON has."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(repr(value))


def _snakemake(arguments: list[str]) -> None:
    with subprocess.Popen(
        [sys.executable, "-m", "snakemake", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"},
    ) as workflow:
        assert workflow.stdout
        try:
            ending = _echo(workflow.stdout)
        except KeyboardInterrupt:
            # Ctrl-C and a notebook's stop button signal the whole process group. The jobs now
            # save their checkpoints, and a closed pipe would kill them first.
            _echo(workflow.stdout)
            raise
    if workflow.returncode:
        raise StylebenchError(f"The study did not finish. Snakemake ended with:\n{ending}")


def _echo(lines: Iterable[str]) -> str:
    """Prints the lines, which is how they reach a notebook's cell, and returns the last ones."""
    last: deque[str] = deque(maxlen=LINES_QUOTED)
    for line in lines:
        print(line, end="", flush=True)
        last.append(line)
    return "".join(last)
