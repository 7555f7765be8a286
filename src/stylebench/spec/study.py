"""A whole study."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from stylebench.spec.base import Count, Distinct, Name, Positive, Settings, UserPath, Whole
from stylebench.spec.data import FolderName
from stylebench.spec.declarations import (
    MAIN,
    ClaimSettings,
    FigureSettings,
    Measure,
    TableSettings,
    Text,
)
from stylebench.spec.experiment import Experiment
from stylebench.spec.recipe import BASELINE

# What an experiment gets without declaring it.
BREAKDOWNS = ("classes", "cost")  # the tables that no evaluation declares
TUNING = "tuning"  # a table and a chart, where a method has a grid
OVERVIEW = "overview"  # the table of methods by experiments
# Each chart, and the evaluations of which it needs one. Each sample, and its style file.
STANDARD_CHARTS = {
    **{name: {"clean"} for name in ("curves", "cost", "classes")},
    "fgsm": {"fgsm", "pgd"},
    "fusion": {"fusion"},
}
STANDARD_SAMPLES = {
    "data": "",
    "augmentations": "",
    "decoder": "stylizer",
    "distances": "distances",
}


def _as_names(given: Any) -> Any:
    """Returns `only` as a list of strings: YAML may give one name, or a claim as a number."""
    if given is None or isinstance(given, dict):
        return given or ()
    return [str(name) for name in (given if isinstance(given, list | tuple) else [given])]


class Origin(Settings):
    """The study as the command line named it, for the commands in its report."""

    files: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()  # each as KEY=VALUE


class Study(Settings):
    #: Results go to `results/<name>/`, replacing the tables there. Default: the file's name.
    name: Name
    origin: Origin = Origin()
    #: Where [data sets](../how-to/papers.md#data-sets) are, or are downloaded to.
    data_dir: UserPath = Path("data")
    #: The folders of `imagenet`, `paintings`, `photos` and
    #: [`cue_conflict`](../how-to/tune-and-test.md#shape-bias); and `caltech256_train`, which gives
    #: Caltech-256 [another split](../how-to/papers.md#data-sets). Default: in `data_dir`.
    folders: dict[FolderName, UserPath] = {}
    #: CPU threads of each job. Jobs run side by side, which is faster than one job with many
    #: threads.
    threads: Count = 1
    #: Time between a training's [checkpoints](../how-to/cluster.md#interruptions).
    checkpoint_minutes: Positive = 10
    #: Decimal places in tables. A table with published numbers has at least as many as those
    #: numbers.
    decimals: Annotated[Whole, Field(le=6)] = 1
    #: Build the reports from [the finished runs alone](../how-to/cluster.md#failures).
    partial: bool = False
    #: [The runs to compute now](../how-to/cluster.md#selecting-runs). The reports cover all
    #: finished runs. Default: everything.
    only: Annotated[tuple[str, ...], BeforeValidator(_as_names)] = ()
    #: For `only`: each paper's name, and the prefix of its tables' and figures' names and of its
    #: claims' `source`.
    papers: dict[Name, Name] = {}
    #: Every method is trained once with each seed; intervals need two or more.
    seeds: Distinct[Whole] = (0, 1, 2)
    #: A mapping from names to [experiments](#experiment). Default: one, `main`.
    experiments: Annotated[dict[Name, Experiment], Field(min_length=1)]
    #: Experiments with their published settings. They are run too, and a result is compared with a
    #: published number only if its experiment still has these settings.
    recipes: dict[Name, Experiment] = {}
    #: A mapping from names to [tables](#tables).
    tables: dict[Name, TableSettings] = {}
    #: A mapping from names to [figures](#figures).
    figures: dict[Name, FigureSettings] = {}
    #: A mapping from each claim's text to [its settings](#claims).
    claims: dict[Text, ClaimSettings] = {}

    @property
    def main(self) -> Experiment | None:
        """The study's experiment, if it lists none by name."""
        return self.experiments[MAIN] if list(self.experiments) == [MAIN] else None

    @property
    def standard(self) -> dict[str, Experiment]:
        """Those with the standard results. A paper's recipe has them only if it sets `evaluate`."""
        return {
            name: experiment
            for name, experiment in self.experiments.items()
            if self.main or name not in self.recipes or experiment.evaluate is not None
        }

    def name_of(self, experiment: str, result: str) -> str:
        """Returns the path of a standard result below `tables/` or `figures/`, without a suffix."""
        return result if self.main else f"{experiment}/{result}"

    def tables_of(self, experiment: str) -> list[str]:
        settings = self.experiments[experiment]
        return [*settings.tables, *BREAKDOWNS, *([TUNING] if settings.tuned else [])]

    def charts_of(self, experiment: str) -> list[str]:
        settings = self.experiments[experiment]
        evaluations = settings.standard.keys()
        names = [name for name, of in STANDARD_CHARTS.items() if of & evaluations]
        return [*names, TUNING] if settings.tuned else names

    def samples_of(self, experiment: str) -> list[str]:
        """Returns the standard figures that need no classifier."""
        settings = self.experiments[experiment]
        files = ["", *settings.style_files]
        has_student = "stylizer" in files and settings.style.stylizer == "distilled"
        shown = [name for name, file in STANDARD_SAMPLES.items() if file in files]
        return [*shown, "student"] if has_student else shown

    @property
    def has_overview(self) -> bool:
        return len(self.standard) > 1 and OVERVIEW not in self.tables

    def splits_of(self, experiment: str) -> list[str]:
        """Returns the experiment's test splits, and any mean over them."""
        data = self.experiments[experiment].data
        return [*data.test_splits(self.data_dir), *data.means]

    def measures(self) -> Iterator[tuple[str, Measure]]:
        """Yields each measure of the tables and claims, with its key in the study file."""
        for name, table in self.tables.items():
            yield from ((f"tables.{name}", measure) for measure in table.measures())
        for name, claim in self.claims.items():
            yield from ((f"claims.{name}", measure) for measure in claim.measures())

    @model_validator(mode="after")
    def _suits_the_standard_results(self) -> Self:
        if not self.main:
            return self
        if BASELINE not in self.main.methods:
            raise ValueError(f"methods: add `{BASELINE}: {{}}`, which the others are compared with")
        taken = [f"tables.{name}" for name in self.tables_of(MAIN) if name in self.tables]
        figures = (*self.samples_of(MAIN), *self.charts_of(MAIN))
        taken += [f"figures.{name}" for name in figures if name in self.figures]
        if taken:
            raise ValueError(f"{taken[0]}: a standard result has this name; choose another")
        return self

    @model_validator(mode="after")
    def _declarations_name_what_exists(self) -> Self:
        drawn = [
            (f"figures.{name}", measure)
            for name, figure in self.figures.items()
            for experiment in figure.experiments
            for measure in figure.measures(experiment).values()
        ]
        for name, figure in self.figures.items():
            for experiment in figure.experiments:
                _among(f"figures.{name}", "experiment", experiment, list(self.experiments))
        metrics = {name: list(e.metrics) for name, e in self.experiments.items()}
        splits = {name: self.splits_of(name) for name in self.experiments}
        for key, measure in [*self.measures(), *drawn]:
            _among(key, "experiment", measure.experiment, list(self.experiments))
            methods = list(self.experiments[measure.experiment].methods)
            _among(key, "method", measure.method, methods)
            _among(key, "split", measure.split, splits[measure.experiment])
            _among(key, "metric", measure.metric, metrics[measure.experiment])
        return self


def _among(key: str, what: str, name: str, known: list[str]) -> None:
    if name not in known:
        raise ValueError(f"{key}: the {what} `{name}` is not one of {', '.join(known)}")
