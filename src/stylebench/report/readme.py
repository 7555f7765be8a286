"""Writes the README.md that opens a study's results: the main table, an index, and the cost."""

from collections.abc import Iterator
from urllib.parse import quote

import pandas as pd

from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.plan.titles import all_trials
from stylebench.report.captions import decoder_quality, estimate_text
from stylebench.report.comparison import NOT_PUBLISHED
from stylebench.report.provenance import finished_records, library_versions, total_minutes
from stylebench.report.tables.formats import escape_markdown, to_markdown
from stylebench.report.tables.model import Table, text_cells
from stylebench.store.record import Provenance


def write_readme(plan: Plan) -> None:
    outputs.readme(plan).write_text("\n\n".join(_paragraphs(plan)) + "\n", encoding="utf-8")


def _paragraphs(plan: Plan) -> Iterator[str]:
    study = plan.study
    yield f"# {escape_markdown(study.name)}"
    yield "The whole study is in [report.html](report.html), which opens in a browser."
    if skipped := outputs.skipped_images(plan):
        yield f"[Left out of the data](skipped.csv): {len(skipped):,} file(s) or row(s)."
    if main := outputs.main_table(plan):
        yield main.read_text(encoding="utf-8").strip()
    tables = [*outputs.standard_table_names(plan), *study.tables]
    figures = [name for name, path in outputs.figures(plan).items() if path.exists()]
    for heading, names, form in (("Tables", tables, "md"), ("Figures", figures, "png")):
        links = [f"[{escape_markdown(n)}]({heading.lower()}/{quote(n)}.{form})" for n in names]
        if links:
            yield f"{heading}: {', '.join(links)}."
    yield from map(escape_markdown, outputs.left_out(plan))
    if study.tables or study.claims:
        yield from _cells_and_claims(plan)
    records = finished_records(plan)
    if sentences := decoder_quality(plan):
        yield from ("## Decoder", *sentences)
    if records:
        yield from ("## Cost", to_markdown(_cost_table(plan, records)))


def _cells_and_claims(plan: Plan) -> Iterator[str]:
    # Reading these back spares loading every run's predictions again.
    text = dict.fromkeys(["claim", "source"], "str")
    absent = {"difference": [""], "ci95": [""]}  # elsewhere "" and "NA" are text
    cells, claims = (
        pd.read_csv(path, dtype=text, keep_default_na=False, na_values=absent)
        for path in outputs.cells(plan)
    )
    if (cells["status"] != NOT_PUBLISHED).any():
        rows = [text_cells(*count) for count in cells["status"].value_counts().items()]
        yield from ("## Cells", to_markdown(Table(["status in cells.csv", "cells"], rows)))
    if len(claims):
        rows = []
        for c in claims.to_dict("records"):
            verdict = ": ".join(filter(None, [c["verdict"], c["to_decide"]]))
            points = estimate_text(c["difference"], c["ci95"], "+z.2f")
            rows.append(
                text_cells(c["claim"], c["source"], verdict, c["scope"], points, c["seeds"])
            )
        headings = ["claim", "source", "verdict", "scope", "points", "seeds"]
        yield from ("## Claims", to_markdown(Table(headings, rows, label_columns=4)))


def _cost_table(plan: Plan, records: list[Provenance]) -> Table:
    labels = {r.train: f"train {r.method if plan.study.main else r.experiment}" for r in plan.runs}
    labels |= {trial.train: "trial" for trial in all_trials(plan)}
    seconds: dict[str, list[float]] = {}
    for step in (step for step in plan.steps.values() if plan.has_provenance(step.id)):
        taken = plan.provenance(step.id).seconds
        seconds.setdefault(labels.get(step.id, step.kind), []).append(taken)
    rows = [
        text_cells(step, len(jobs), round(sum(jobs) / len(jobs))) for step, jobs in seconds.items()
    ]
    threads = ", ".join(sorted({str(record.threads) for record in records}))
    notes = (
        f"Wall time within each job, {total_minutes(records):.0f} minutes in all. "
        f"Threads a job: {threads}. Libraries: {library_versions(records)}."
    )
    return Table(["step", "jobs", "seconds each"], rows, notes=notes)
