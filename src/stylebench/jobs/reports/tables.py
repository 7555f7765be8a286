"""Writes the standard tables."""

from stylebench.jobs.reports.tidy import read_tidy
from stylebench.jobs.reports.wording import standard_caption
from stylebench.plan.steps import Plan
from stylebench.report.catalogue import standard_tables
from stylebench.report.summary import summarise
from stylebench.spec.declarations import MAIN


def run(plan: Plan) -> None:
    summary, caption = summarise(read_tidy(plan, "metrics")), standard_caption(plan)
    for name, table in standard_tables(plan.study.experiments[MAIN]).items():
        table.write(summary, caption, plan.results / "tables" / name)
