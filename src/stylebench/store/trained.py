"""Finds a trained run from a study's results alone, without its file or its images."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from stylebench.errors import StylebenchError
from stylebench.store.layout import MEASURED_PLAN, RECORD, STORE, result_of
from stylebench.store.step import CURE, Step
from stylebench.store.stored import read_model


class _Run(BaseModel):
    experiment: str
    method: str
    seed: int
    steps: dict[str, str]


class _Plan(BaseModel):
    runs: list[_Run]
    steps: dict[str, Step]


class Trained(NamedTuple):
    store: Path
    steps: dict[str, Step]  # `data`, `train`, and each evaluation

    def is_finished(self, name: str) -> bool:
        return self._path_of(name).with_name(RECORD).is_file()

    def result(self, name: str) -> Path:
        """Returns the file of one of its steps, which must be finished."""
        if self.steps[name].is_imported:
            raise StylebenchError("That run is from a run file, which holds no weights or logits.")
        path = self._path_of(name)
        if not self.is_finished(name):
            raise StylebenchError(f"That run's `{name}` step is not finished: {path.parent}.")
        return path

    def _path_of(self, name: str) -> Path:
        return self.store / result_of(self.steps[name].id).relative_to(STORE)


def find_trained(results: Path, method: str, seed: int | None, experiment: str | None) -> Trained:
    """Returns the run that the study's results show, or else the run as it was last started.

    Without a `seed`, it is the study's first.
    """
    results = results.expanduser().absolute()
    store, refusal = results.parent / STORE.name, ""
    shown = _shown_plan(store / "studies" / results.name)
    for path in [*shown, *_started_plans(store, results.name)]:
        plan = read_model(_Plan, path, CURE)
        try:
            run = _among(plan.runs, {"experiment": experiment, "method": method, "seed": seed})
        except LookupError as error:
            refusal = refusal or str(error)
            continue
        steps = {name: plan.steps[step] for name, step in run.steps.items()}
        trained = Trained(store, steps | {"data": plan.steps[steps["train"].inputs["data"]]})
        # Under `only` or `partial`, the results lack some of their plan's runs.
        if path not in shown or steps["train"].is_imported or trained.is_finished("train"):
            return trained
    raise StylebenchError(
        refusal or f"{results} holds no study's results. Name a folder such as results/demo."
    )


def _shown_plan(folder: Path) -> list[Path]:
    """Returns the plan behind the results, if any. 0.2.0 noted only that of a finished workflow."""
    saved = filter(Path.is_file, (folder / MEASURED_PLAN, folder / "finished.json"))
    return list(saved)[:1]


def _started_plans(store: Path, study: str) -> Iterator[Path]:
    """Yields the plan of each start, the latest first. Version 0.1.0 kept only the last two."""
    folder = store / "studies" / study
    starts = folder / "starts.txt"
    lines = starts.read_text(errors="replace").split() if starts.is_file() else []
    paths = [store / "plans" / Path(line).name for line in reversed(lines)]
    yield from filter(
        Path.is_file, dict.fromkeys(paths or [folder / "started.json", folder / "plan.json"])
    )


def _among(runs: list[_Run], wanted: dict[str, str | int | None]) -> _Run:
    for key, value in wanted.items():
        known = list(dict.fromkeys(getattr(run, key) for run in runs))
        if value is None and key == "experiment" and known[1:]:
            raise StylebenchError(f"Name the experiment: one of {str(known)[1:-1]}.")
        if value not in (*known, None):
            raise LookupError(f"The {key} `{value}` is not one of {str(known)[1:-1]}.")
        runs = [run for run in runs if value in (getattr(run, key), None)]
    return runs[0]
