"""Writes the standard tables."""

from stylebench.jobs.reports.scores import Scores
from stylebench.jobs.reports.tidy import sheets_of
from stylebench.jobs.reports.wording import standard_caption
from stylebench.plan.steps import Plan


def run(plan: Plan) -> None:
    sheets, caption = sheets_of(Scores(plan)), standard_caption(plan)
    for name in plan.study.standard_tables:
        sheets[name].write(plan.results / "tables" / name, caption)
