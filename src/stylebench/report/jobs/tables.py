"""Writes the standard tables."""

from stylebench.plan.plan import Plan
from stylebench.report.captions import standard_caption
from stylebench.report.jobs.tidy import sheets_of
from stylebench.report.scores import Scores


def run(plan: Plan) -> None:
    sheets, caption = sheets_of(Scores(plan)), standard_caption(plan)
    for name in plan.study.standard_tables:
        sheets[name].write(plan.results / "tables" / name, caption)
