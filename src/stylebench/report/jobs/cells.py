"""Writes every declared cell, and every claim with its verdict."""

import pandas as pd

from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.report.jobs.comparison import fill_cell, judged_claims
from stylebench.report.markup import csv_text
from stylebench.report.scores import Scores

CELL_COLUMNS = "table row column seeds mean ci95 authors_protocol published status"
CLAIM_COLUMNS = "claim source measure against seeds difference ci95 verdict scope to_decide"


def run(plan: Plan) -> None:
    scores, study = Scores(plan), plan.study
    cells = [
        fill_cell(scores, n, cell) for n, table in study.tables.items() for cell in table.cells()
    ]
    frames = [
        pd.DataFrame(cells, columns=CELL_COLUMNS.split()),
        pd.DataFrame(judged_claims(scores), columns=CLAIM_COLUMNS.split()),
    ]
    for frame, path in zip(frames, outputs.cells(plan), strict=True):
        path.write_text(csv_text(frame), encoding="utf-8")
