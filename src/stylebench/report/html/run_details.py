"""The report's last section: each method's runs, each seed's numbers, and their settings."""

import io
import shlex
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from stylebench.plan.plan import Plan, Run
from stylebench.plan.titles import settings_text
from stylebench.report.provenance import settings_of
from stylebench.report.run_result import RunResult
from stylebench.report.scores import Scores
from stylebench.report.tables.model import Cell, Table, all_metrics, text_cells
from stylebench.spec.declarations import Measure
from stylebench.spec.study import Study
from stylebench.store.layout import STORE


class RunDetails(NamedTuple):
    title: str
    measure: Measure  # numbers about the method as a whole link here
    command: str  # that makes all of the method's numbers
    runs: Table
    metrics: Table
    row_measures: list[Measure]  # one for each row of `metrics`, to which its means link
    settings: str


def run_details(scores: Scores, experiment: str, method: str) -> RunDetails:
    plan, whole = scores.plan, all_metrics(experiment, method)
    runs = plan.runs_of(whole)
    values: dict[Measure, dict[int, str]] = {}
    for run in runs:
        for row in (row for name in run.steps for row in scores.of(run).rows(name).metrics):
            measure = Measure(experiment, method, row["metric"], row["split"])
            values.setdefault(measure, {})[run.seed] = f"{row['value']:.4g}"
    rows = [
        text_cells(measure.metric, measure.split, *(by_seed.get(run.seed, "") for run in runs))
        for measure, by_seed in values.items()
    ]
    headings = ["seed", f"folder in {STORE}, or run file", "hardware", "seconds"]
    name = method if plan.study.main else f"{experiment}: {method}"
    return RunDetails(
        title=name + settings_text(plan, runs[0]),
        measure=whole,
        command=_command(plan.study, experiment, method),
        runs=Table(headings, [_run_row(scores.of(run)) for run in runs], label_columns=3),
        metrics=Table(
            ["metric", "split", *(f"seed {r.seed}" for r in runs)], rows, label_columns=2
        ),
        row_measures=list(values),
        settings=_settings_yaml(plan, runs[0]),
    )


def _command(study: Study, experiment: str, method: str) -> str:
    files, overrides = study.origin.files, study.origin.overrides
    only = f"only=methods/{experiment}/{method}"
    return shlex.join(
        ["snakemake", "--cores", "all", "--configfile", *files, "--config", *overrides, only]
    )


def _run_row(result: RunResult) -> list[Cell]:
    seed, record = result.run.seed, result.provenance
    if not (record and result.is_trained):
        return text_cells(seed, result.origin, "not finished", "")
    return text_cells(seed, result.origin, record.hardware, f"{record.seconds:,.0f}")


def _settings_yaml(plan: Plan, run: Run) -> str:
    """Return the settings that all seeds of a run share, with the method's parts first."""

    def pruned(tree: Any) -> Any:
        if not isinstance(tree, dict):
            return tree
        return {k: pruned(value) for k, value in tree.items() if value is not None and k != "seed"}

    experiment = plan.study.experiments[run.experiment]
    # An evaluation's settings are under its own name.
    evaluations = experiment.model_dump(mode="json", include=set(run.steps))
    settings = {"parts": None, **settings_of(plan, run), "network": None, **evaluations}
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.sort_base_mapping_type_on_output = None, False  # type: ignore[assignment]
    yaml.dump(pruned(settings), text := io.StringIO())
    return text.getvalue()
