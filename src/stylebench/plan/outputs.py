"""The files that a study leaves under `results/<study>/`, by the report that writes them."""

import json
from collections.abc import Iterable
from pathlib import Path

from stylebench.plan.plan import Plan
from stylebench.sources.data_dir import style_file
from stylebench.sources.listing import summarised
from stylebench.spec.study import OVERVIEW
from stylebench.store.kinds import traits_of
from stylebench.store.layout import SKIPPED, folder_of
from stylebench.store.record import has_record
from stylebench.store.step import Request, Step

# Each report's rule, and the function that it runs: `(plan)`, or `(plan, name)` for one of several.
REPORTS = {
    "metrics": "stylebench.report.exports:write_metrics",
    "tables": "stylebench.report.tables.write:write_tables",
    "charts": "stylebench.report.figures.standard:write_charts",
    "samples": "stylebench.report.figures.write:write_samples",
    "vector_figure": "stylebench.report.figures.write:write_vector_figure",
    "table": "stylebench.report.tables.declared:write_declared_table",
    "figure": "stylebench.report.figures.write:write_declared_figure",
    "cells": "stylebench.report.exports:write_cells",
    "readme": "stylebench.report.readme:write_readme",
    "page": "stylebench.report.html.report:write_report",
    "style_files": "stylebench.report.exports:write_style_files",
    "track": "stylebench.tracking.sync:track",
}
SKIPPED_NAMED = 10
SUFFIXES = (".csv", ".html", ".md", ".pdf", ".png", ".safetensors", ".svg", ".tex")
TABLE_FORMS, VECTORS = ("csv", "md", "tex"), ("pdf", "svg")


def metrics(plan: Plan) -> list[Path]:
    names = ["metrics", "curves", "sweep", "classes", "costs"]
    if any(experiment.data.folder for experiment in plan.study.experiments.values()):
        names.append("skipped")
    return [plan.results / f"{name}.csv" for name in names]


def table(plan: Plan, name: str) -> list[Path]:
    return [plan.results / "tables" / f"{name}.{form}" for form in TABLE_FORMS]


def figure(plan: Plan, name: str, form: str = "png") -> Path:
    return plan.results / "figures" / f"{name}.{form}"


def standard_table_names(plan: Plan) -> list[str]:
    study = plan.study
    own = [study.name_of(e, name) for e in plan.standard for name in study.tables_of(e)]
    return [OVERVIEW, *own] if study.has_overview else own


def standard_tables(plan: Plan) -> list[Path]:
    return [path for name in standard_table_names(plan) for path in table(plan, name)]


def main_table(plan: Plan) -> Path | None:
    """Returns the Markdown file that sums the study up, if it has standard results."""
    return next((path for path in standard_tables(plan) if path.suffix == ".md"), None)


def charts(plan: Plan) -> list[Path]:
    study = plan.study
    return [figure(plan, study.name_of(e, n)) for e in plan.standard for n in study.charts_of(e)]


def samples(plan: Plan, experiment: str) -> list[Path]:
    study = plan.study
    return [figure(plan, study.name_of(experiment, n)) for n in study.samples_of(experiment)]


def figures(plan: Plan) -> dict[str, Path]:
    """Returns the PNG file of every figure, by its name."""
    paths = [path for experiment in plan.sampled for path in samples(plan, experiment)]
    paths += [*charts(plan), *(figure(plan, name) for name in plan.figures)]
    return {path.relative_to(plan.results / "figures").as_posix()[:-4]: path for path in paths}


def vector_figures(plan: Plan) -> dict[Path, Path]:
    """Returns each PDF or SVG that was asked for once, and so is kept up to date, with its PNG."""
    paths = ((figure(plan, n, form), png) for n, png in figures(plan).items() for form in VECTORS)
    return {path: png for path, png in paths if path.exists()}


def cells(plan: Plan) -> list[Path]:
    return [plan.results / "cells.csv", plan.results / "claims.csv"]


def run_files(plan: Plan) -> Path:
    return plan.results / "runs"


def readme(plan: Plan) -> Path:
    return plan.results / "README.md"


def page(plan: Plan) -> Path:
    return plan.results / "report.html"


def style_files(plan: Plan) -> list[Path]:
    kinds = plan.study.main.style_files if plan.samples and plan.study.main else []
    return [style_file(plan.results, kind) for kind in kinds]


def results(plan: Plan) -> list[Path]:
    """Every table and figure that the study makes."""
    study = plan.study
    tables = [*standard_tables(plan), *(p for name in study.tables for p in table(plan, name))]
    drawn = [*figures(plan).values(), *vector_figures(plan)]
    return [*tables, *drawn, *(cells(plan) if study.tables or study.claims else [])]


def reports(plan: Plan) -> list[Path]:
    return [*metrics(plan), *results(plan), readme(plan), page(plan)]


def drawn_from(plan: Plan) -> dict[Path, list[str]]:
    """The files that are made from steps directly, and not from metrics, each with those steps."""
    steps = {figure(plan, name): inputs.steps for name, inputs in plan.figures.items()}
    for experiment, inputs in plan.sampled.items():
        steps |= dict.fromkeys([*samples(plan, experiment), *style_files(plan)], inputs.steps)
    return steps | {path: steps[png] for path, png in vector_figures(plan).items() if png in steps}


def space_needed(steps: Iterable[Step]) -> str:
    """Returns a sentence on the disk and memory that the evaluations need, if that is much."""
    stored = (step for step in steps if step.disk_gb)
    evaluations = [s for s in stored if traits_of(s.kind).stores_test_images or "train" in s.inputs]
    if (disk := sum(step.disk_gb for step in evaluations)) < 1:
        return ""
    memory = Request.of_all(evaluations).memory_gb
    return (
        f"The evaluations will store about {disk:,.0f} GB, and each takes up to {memory:,.0f} GB "
        "of memory."
    )


def skipped_images(plan: Plan) -> list[tuple[str, str]]:
    """Returns the path of each image left out of a user's folder, and the reason."""
    made = (s.id for s in plan.steps.values() if s.kind == "folder" and has_record(s.id))
    files = (folder_of(step_id) / SKIPPED for step_id in made)
    lists = (json.loads(file.read_bytes()) for file in files if file.is_file())
    return list(dict.fromkeys((path, reason) for own in lists for path, reason in own))


def left_out(plan: Plan) -> list[str]:
    """A sentence for each experiment that can't run, and for each run file that does not count."""
    return [
        *(f"Not run: {name}, since {why}" for name, why in plan.missing.items()),
        *(f"Not counted: {path}, since {why}." for path, why in plan.refused.items()),
    ]


def closing_words(plan: Plan, planned: float) -> str:
    """Returns the main table, unless it predates the time `planned`, and the results' paths."""
    main = main_table(plan)
    is_fresh = main and main.is_file() and main.stat().st_mtime >= planned
    lines = [main.read_text(encoding="utf-8")] if main and is_fresh else []
    lines += left_out(plan)
    skipped = summarised(skipped_images(plan))
    lines += [f"Left out: {path}, since {why}" for path, why in skipped[:SKIPPED_NAMED]]
    if more := len(skipped[SKIPPED_NAMED:]):
        lines += [
            f"Left out: {more:,} more such lines, whose files {plan.results}/skipped.csv lists"
        ]
    lines += [f"Metrics, tables and figures: {plan.results}/"]
    if page(plan).is_file() and page(plan).stat().st_mtime >= planned:
        lines += [f"The report: {page(plan)}"]
    return "\n" + "\n".join([*lines, "To browse the runs in MLflow: stylebench ui"])
