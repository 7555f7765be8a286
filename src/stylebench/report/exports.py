"""Writes the results that other programs read: tidy CSV files, and the style files."""

import shutil

import pandas as pd

from stylebench.files import replacing
from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.report import comparison
from stylebench.report.metrics import tidy
from stylebench.report.run_files import export_run
from stylebench.report.scores import Scores
from stylebench.report.tables.formats import csv_text
from stylebench.store.layout import result_of


def write_metrics(plan: Plan) -> None:
    """Write every finished run's metrics, curves, fusion sweep, classes and cost, and its file."""
    scores = Scores(plan)
    skipped = pd.DataFrame(outputs.skipped_images(plan), columns=["path", "reason"])
    for path in outputs.metrics(plan):
        frame = skipped if path.stem == "skipped" else tidy(scores, path.stem)
        path.write_text(csv_text(frame, "%.8g"), encoding="utf-8")
    plan.save(plan.measured)
    for run in plan.runs:
        export_run(plan, run)


def write_cells(plan: Plan) -> None:
    """Write every declared cell, and every claim with its verdict."""
    scores, study = Scores(plan), plan.study
    declared = [(name, cell) for name, table in study.tables.items() for cell in table.cells()]
    scored = [comparison.score_cell(scores, name, cell) for name, cell in declared]
    judged = [comparison.judge_claim(scores, text) for text in study.claims]
    cells = pd.DataFrame(scored, columns=comparison.CellResult._fields)
    claims = pd.DataFrame(judged, columns=comparison.ClaimResult._fields)
    for column in ("measure", "against"):
        claims[column] = claims[column].map(comparison.measure_name)
    for frame, path in zip((cells, claims), outputs.cells(plan), strict=True):
        path.write_text(csv_text(frame), encoding="utf-8")


def write_style_files(plan: Plan) -> None:
    """Copy out the stylizer, the first seed's bank and the class distances, for `stylebench.nn`."""
    assert plan.samples
    for path in outputs.style_files(plan):
        with replacing(path) as partial:
            shutil.copyfile(result_of(plan.samples.named[path.stem]), partial)
