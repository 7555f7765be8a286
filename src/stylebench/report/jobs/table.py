"""Writes one declared table."""

import pandas as pd

from stylebench.plan.plan import Plan
from stylebench.report import side_by_side
from stylebench.report.captions import scale_of, sources_of
from stylebench.report.jobs.comparison import fill_cell
from stylebench.report.markup import write_table
from stylebench.report.scores import Scores


def run(plan: Plan, name: str) -> None:
    table, scores = plan.study.tables[name], Scores(plan)
    filled = [fill_cell(scores, name, cell) for cell in table.cells()]
    measures, style = table.measures(), side_by_side.number_style(table)
    in_caption = [fill_cell(scores, name, cell) for cell in table.caption_cells()]
    grid, notes = side_by_side.lay_out(filled, list(table.columns), style)
    sentences = [
        table.title,
        *(side_by_side.in_words(cell, style) for cell in in_caption),
        side_by_side.legend(filled),
        notes,
        scale_of(plan, (measure.experiment for measure in measures)),
        sources_of(plan, plan.steps_for(measures)),
    ]
    caption = " ".join(filter(None, sentences))
    write_table(plan.results / "tables" / name, pd.DataFrame(filled), grid, 2, caption)
