"""A step: one result in the store, and all that makes it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationInfo, model_validator

from stylebench.spec.base import SAVED, AnyPath
from stylebench.spec.training import Compile
from stylebench.store.fingerprints import digest
from stylebench.store.stored import read_model

IMPORTED = "-imported-"  # in the id of a step that is known only from a run file
TUNED = ("training", "parts")  # the settings that a tuned run takes from the chosen trial
CURE = "Start its study again, or delete the file."
EAGER_GFLOP_A_SECOND = 1e5  # of an H100


class Request(BaseModel):
    """What a heavy step needs. A step without one is small, and runs where Snakemake does."""

    gpus: int
    cpus: int
    memory_gb: float
    gflop: float
    seconds: float = 0  # of an H100, summed over its GPUs
    # How it runs, which is no part of its name.
    compile: Compile = "auto"
    repays_compiling: bool = False
    shares_gpu: bool = False

    @model_validator(mode="before")
    @classmethod
    def _with_seconds(cls, given: Any, info: ValidationInfo) -> Any:
        """Adds a rough time to a request that 0.1.0 saved, which has none."""
        if info.context == SAVED and isinstance(given, dict) and "seconds" not in given:
            return given | {"seconds": float(given.get("gflop") or 0) / EAGER_GFLOP_A_SECOND}
        return given

    @classmethod
    def of_all(cls, steps: Sequence["Step"]) -> Self:
        """Returns the request of a job that makes `steps` one after the other."""
        requests = [step.request for step in steps if step.request]
        return cls(
            gpus=max((request.gpus for request in requests), default=0),
            cpus=max((request.cpus for request in requests), default=1),
            memory_gb=max((request.memory_gb for request in requests), default=0),
            seconds=sum(request.seconds for request in requests),
            gflop=sum(request.gflop for request in requests),
            shares_gpu=all(request.shares_gpu for request in requests),
        )


class Step(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """One job. Its result is a function of its settings, inputs and code, and its id says so."""

    id: str
    kind: str
    label: str  # for people to read
    dataset: str = ""  # the image set that it works on, if any
    seed: int | None = None  # of the runs that it serves; None if all seeds share it
    settings: dict[str, Any]
    inputs: dict[str, str]
    modules: list[str]
    code: str
    # Where the user's files are. Their content is among the settings; their path is not.
    source_paths: dict[str, AnyPath] = Field(
        default={}, validation_alias="places", serialization_alias="places"
    )
    request: Request | None = None
    disk_gb: float = 0  # an estimate of its result

    @property
    def is_tuned(self) -> bool:
        """Then it is named by its grid's first point, and its record holds the chosen one."""
        return "choice" in self.inputs

    @property
    def is_imported(self) -> bool:
        return IMPORTED in self.id


def step_id(
    kind: str, label: str, settings: dict[str, Any], inputs: dict[str, str], code: str
) -> str:
    return f"{kind}/{label}-{digest([kind, settings, inputs, code])}"


def by_key(settings: dict[str, Any]) -> dict[str, Any]:
    """A step's settings as a study file has them, with a method's parts by name."""
    derived = ("parts", "objective", "before_crop", "offline")
    return {k: v for k, v in settings.items() if k not in derived} | dict(settings.get("parts", ()))


class _Steps(BaseModel):
    steps: dict[str, Step]


def steps_in(saved_plan: Path) -> list[Step]:
    """Returns a saved plan's steps, even if its settings would now be refused."""
    return list(read_model(_Steps, saved_plan, CURE).steps.values())
