"""Steps, runs and the plan that holds them, and where each is kept."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from stylebench.plan.fingerprints import digest
from stylebench.spec.study import Study

RESULTS = Path("results")
STORE = RESULTS / "_store"

# Written last, so that a step's folder counts as finished only when it holds this file.
RECORD = "step.json"
CURVES = "curves.csv"


class Step(BaseModel):
    """One job. Its result is a function of these fields and of nothing else in the study."""

    kind: str
    label: str
    settings: dict[str, Any]
    inputs: dict[str, str]
    modules: list[str]
    code: str

    @property
    def id(self) -> str:
        made_by = digest([self.settings, self.inputs, self.code])
        return f"{self.kind}/{self.label}-{made_by}"


class Run(BaseModel):
    """The steps that train and evaluate one method with one seed."""

    method: str
    seed: int
    train: str
    clean: str
    fgsm: str
    fusion: str | None = None


class Plan(BaseModel):
    study: Study
    steps: dict[str, Step]
    runs: list[Run]
    # The data, encoder, decoder and distances, and the first seed's bank.
    shared: dict[str, str]
    report_code: str

    @property
    def id(self) -> str:
        return digest(self.model_dump_json())

    @property
    def results(self) -> Path:
        return RESULTS / self.study.name

    @property
    def reported(self) -> Path:
        """A copy of the plan that the reports are for. They are due when it is the newer."""
        return STORE / "studies" / self.study.name / "plan.json"

    def save(self, path: Path) -> Path:
        """Write the plan unless `path` already holds it: Snakemake reads the file's age."""
        text = self.model_dump_json(exclude_none=True)
        if not path.is_file() or path.read_text(encoding="utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return path

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())


def folder_of(step_id: str) -> Path:
    return STORE / step_id


def result_of(step_id: str) -> Path:
    kind = step_id.partition("/")[0]
    return folder_of(step_id) / f"{kind}.safetensors"
