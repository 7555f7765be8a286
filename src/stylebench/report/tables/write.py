"""Writes the standard tables. A file is read alone, so each one states its study's scale."""

from dataclasses import replace

from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.report.captions import joined, standard_caption
from stylebench.report.scores import Scores
from stylebench.report.tables.formats import write_table
from stylebench.report.tables.model import Table
from stylebench.report.tables.overview import overview_table
from stylebench.report.tables.standard import standard_tables
from stylebench.spec.study import OVERVIEW


def write_tables(plan: Plan) -> None:
    def write(name: str, table: Table, caption: str) -> None:
        table = replace(table, notes=joined(table.notes, caption))
        write_table(table, outputs.table(plan, name), f"{plan.study.name}/{name}")

    scores = Scores(plan)
    for experiment in plan.standard:
        evaluations = plan.study.experiments[experiment].standard.values()
        shown_in = {table: one.name for one in evaluations for table in one.tables}
        for name, table in standard_tables(scores, experiment).items():
            caption = standard_caption(plan, [experiment], [shown_in.get(name, "clean")])
            write(plan.study.name_of(experiment, name), table, caption)
    if plan.study.has_overview:
        write(OVERVIEW, overview_table(scores), standard_caption(plan, plan.standard))
