"""Steps, runs and the plan that holds them."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field

from stylebench.files import write_text
from stylebench.plan.selection import Selection
from stylebench.spec.base import AnyPath
from stylebench.spec.declarations import MAIN, Measure
from stylebench.spec.study import Study
from stylebench.store.fingerprints import digest
from stylebench.store.layout import MEASURED_PLAN, RESULTS, STORE
from stylebench.store.record import Provenance, Record, has_record
from stylebench.store.step import CURE, TUNED, Step
from stylebench.store.stored import read_model


class Run(BaseModel):
    """One method with one seed: the steps of its training (`train`) and of its evaluations."""

    experiment: str
    method: str
    seed: int
    steps: dict[str, str]
    file: AnyPath | None = None  # the run file that holds it, if this store did not train it
    checksum: str | None = None  # of that file

    @property
    def train(self) -> str:
        return self.steps["train"]


class FigureInputs(BaseModel):
    """What a figure is drawn from."""

    experiment: str
    named: dict[str, str]
    of_runs: list[str] = []

    @property
    def steps(self) -> list[str]:
        return [*self.named.values(), *self.of_runs]


class Plan(BaseModel):
    study: Study
    steps: dict[str, Step]
    runs: list[Run]
    # For each experiment that can't run, what is missing and how to supply it.
    missing: dict[str, str]
    figures: dict[str, FigureInputs]
    sampled: dict[str, FigureInputs] = {}  # for each experiment's standard samples
    report_code: str
    # The runs that wait for missing inputs, and their steps, which are here only to be priced.
    blocked: list[Run] = []
    blocked_steps: dict[str, Step] = {}
    refused: dict[str, str] = {}  # run files that are not counted, and why
    wanted: list[str] | None = None  # the steps to make now, where that is not all
    imported: dict[str, Provenance] = {}  # of the steps that are known from run files
    # Only a plan that is merely looked at has any, since starting a study mends them.
    damaged: dict[str, Path] = Field(default={}, exclude=True)

    @cached_property
    def text(self) -> str:
        # A method's part that is null would be read back as one with its defaults.
        return self.model_dump_json(exclude_none=True)

    @property
    def standard(self) -> list[str]:
        """The experiments with standard results, but for those whose runs all wait for inputs."""
        planned = {run.experiment for run in self.runs}
        return [name for name in self.study.standard if name in planned]

    @property
    def samples(self) -> FigureInputs | None:
        """The inputs of the samples and the style files, in a study of one experiment."""
        return self.sampled.get(MAIN) if self.study.main else None

    @property
    def results(self) -> Path:
        return RESULTS / self.study.name

    @property
    def snapshot(self) -> Path:
        """The plan's file, named by content so that another start can't disturb running jobs."""
        return STORE / "plans" / f"{digest(self.text)}.json"

    @property
    def reported(self) -> Path:
        """The copy of the plan that the reports depend on. They are due when it is newer."""
        return STORE / "studies" / self.study.name / "plan.json"

    @property
    def last_started(self) -> Path:
        """The copy of the plan that was last started by Snakemake."""
        return self.reported.with_name("started.json")

    @property
    def starts(self) -> Path:
        """The file that lists the snapshot of each start."""
        return self.reported.with_name("starts.txt")

    def note_start(self) -> None:
        """Logs this start for `stylebench keep`, which seeks the last one with other code."""
        self.starts.parent.mkdir(parents=True, exist_ok=True)
        with self.starts.open("a") as file:
            print(self.snapshot.as_posix(), file=file)

    @property
    def last_finished(self) -> Path:
        return self.reported.with_name("finished.json")

    @property
    def measured(self) -> Path:
        """The copy of the plan whose runs `metrics.csv` holds."""
        return self.reported.with_name(MEASURED_PLAN)

    def step(self, step_id: str) -> Step:
        return self.steps.get(step_id) or self.blocked_steps[step_id]

    def has_provenance(self, step_id: str) -> bool:
        """Whether that step has been made, in this store or for a run file."""
        return step_id in self.imported or (has_record(step_id) and step_id not in self.damaged)

    def provenance(self, step_id: str) -> Provenance:
        return self.imported.get(step_id) or Record.latest(step_id) or Record.load(step_id)

    def is_finished(self, step_id: str) -> bool:
        """Whether that step has been made; for an evaluation, of its run's present weights."""
        train = self.step(step_id).inputs.get("train")
        if train is None or step_id in self.imported or not self.has_provenance(step_id):
            return self.has_provenance(step_id)
        return self.has_provenance(train) and self.provenance(step_id).is_of(self.provenance(train))

    def chosen_for(self, train: Step) -> int | None:
        """Returns the number of the trial whose settings a tuned run has, once that is known."""
        if (choice := train.inputs.get("choice")) is None:
            return None
        # The run's own record holds even if the choice was deleted, and came out otherwise.
        known = next(filter(self.has_provenance, (train.id, choice)), None)
        return int(self.provenance(known).stats["chosen"]) if known else None

    def settings_of(self, step: Step) -> dict[str, Any]:
        """Returns what a step's job is told: for a tuned run, the chosen trial's settings."""
        if step.kind == "choice":
            records = {role: Record.load(source) for role, source in step.inputs.items()}
            return step.settings | {
                "diverged": [r for r in records if "diverged" in records[r].stats]
            }
        if (chosen := self.chosen_for(step)) is None:
            return step.settings
        trial = self.step(self.step(step.inputs["choice"]).inputs[f"trial{chosen}"])
        return step.settings | {key: trial.settings[key] for key in TUNED}

    def selected(self, selection: Selection) -> tuple[list[Run], list[str]]:
        """A selection's runs, blocked ones too, and the further steps that its figures need."""
        figures = [self.figures[name] for name in sorted(selection.figures & self.figures.keys())]
        drawn = {step for figure in figures for step in figure.of_runs}
        runs = [
            run
            for run in (*self.runs, *self.blocked)
            if (run.experiment, run.method) in selection.methods or drawn & set(run.steps.values())
        ]
        return runs, [step for figure in figures for step in figure.named.values()]

    def runs_of(self, measure: Measure) -> list[Run]:
        return [r for r in self.runs if (r.experiment, r.method) == measure[:2]]

    def evaluation_of(self, measure: Measure) -> str:
        return self.study.experiments[measure.experiment].metrics[measure.metric]

    def reads(self, run: Run, evaluation: str) -> list[str]:
        """The steps whose results make up an evaluation's metrics."""
        names = {"train", "clean", evaluation} if evaluation != "train" else {"train"}
        return [self.steps[run.train].inputs["data"], *(run.steps[name] for name in sorted(names))]

    def steps_for(self, measures: Iterable[Measure]) -> list[str]:
        reads = (self.reads(r, self.evaluation_of(m)) for m in measures for r in self.runs_of(m))
        return sorted({step for steps in reads for step in steps})

    def lineage(self, step_ids: Iterable[str]) -> list[Step]:
        """Returns those steps and all that they are made from, inputs first."""
        found, waiting = set(), list(step_ids)
        while waiting:
            if (step_id := waiting.pop()) not in found:
                found.add(step_id)
                waiting += self.steps[step_id].inputs.values()
        return [step for step_id, step in self.steps.items() if step_id in found]

    def is_saved_in(self, path: Path) -> bool:
        return path.is_file() and path.read_bytes() == self.text.encode()

    def save(self, path: Path) -> Path:
        """Write the plan unless `path` already holds it: Snakemake reads the file's age."""
        if not self.is_saved_in(path):
            write_text(path, self.text)
        return path

    @classmethod
    def load(cls, path: Path) -> Self:
        return read_model(cls, path, CURE)
