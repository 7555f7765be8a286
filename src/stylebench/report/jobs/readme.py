"""Writes the page that opens a study's results: the answer, an index, and the cost."""

from collections.abc import Iterator
from urllib.parse import quote

import pandas as pd

from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.report.captions import decoder_quality
from stylebench.report.markup import as_markdown, markdown_grid
from stylebench.report.side_by_side import NOT_PUBLISHED
from stylebench.report.tables import estimate_text
from stylebench.store.record import Record, has_record


def run(plan: Plan) -> None:
    outputs.readme(plan).write_text("\n\n".join(_sections(plan)) + "\n", encoding="utf-8")


def _sections(plan: Plan) -> Iterator[str]:
    study = plan.study
    yield f"# {as_markdown(study.name)}"
    yield "The whole study is in [report.html](report.html), which opens in a browser."
    if skipped := outputs.skipped_images(plan):
        yield f"[Left out of the data](skipped.csv): {len(skipped):,} file(s) or row(s)."
    if study.main:
        yield (plan.results / "tables" / "main.md").read_text(encoding="utf-8").strip()
    tables = [*study.standard_tables, *study.tables]
    figures = [*study.standard_figures, *plan.figures]
    for heading, names, form in (("Tables", tables, "md"), ("Figures", figures, "png")):
        links = [f"[{as_markdown(n)}]({heading.lower()}/{quote(n)}.{form})" for n in names]
        if links:
            yield f"{heading}: {', '.join(links)}."
    for name, why in plan.missing.items():
        yield as_markdown(f"Not run: {name}, since {why}")
    if study.tables or study.claims:
        yield from _comparison(plan)
    records = [Record.load(step) for step in plan.steps if has_record(step)]
    if sentences := decoder_quality(records):
        yield from ("## Decoder", *sentences)
    if records:
        yield "## Cost"
        yield _cost(plan, records)


def _comparison(plan: Plan) -> Iterator[str]:
    text = dict.fromkeys(["status", "claim", "source", "against", "scope", "to_decide"], str)
    cells, claims = (pd.read_csv(path, dtype=text) for path in outputs.cells(plan))
    if (cells["status"] != NOT_PUBLISHED).any():
        yield "## Cells"
        counts = cells["status"].value_counts().reset_index().astype(str)
        yield markdown_grid(counts.set_axis(["status in cells.csv", "cells"], axis=1), 1)
    if len(claims):
        yield "## Claims"
        pairs = zip(claims["difference"], claims["ci95"], strict=True)
        claims["points"] = [estimate_text(mean, ci95, "+z.2f") for mean, ci95 in pairs]
        claims["verdict"] += (": " + claims["to_decide"]).fillna("")
        shown = claims[["claim", "source", "verdict", "scope", "points", "seeds"]]
        yield markdown_grid(shown.astype(str), 4)


def _cost(plan: Plan, records: list[Record]) -> str:
    labels = {r.train: f"train {r.method if plan.study.main else r.experiment}" for r in plan.runs}
    jobs = pd.DataFrame(
        {"step": labels.get(record.step.id, record.step.kind), "seconds": record.seconds}
        for record in records
    )
    costs = jobs.groupby("step", sort=False)["seconds"].agg(["count", "mean"]).round().astype(int)
    grid = costs.reset_index().set_axis(["step", "jobs", "seconds each"], axis=1).astype(str)
    libraries = {f"{n} {v}" for record in records for n, v in record.libraries.items()}
    threads = {str(record.threads) for record in records}
    return (
        f"{markdown_grid(grid, 1)}\n\n"
        f"Wall time within each job, {jobs['seconds'].sum() / 60:.0f} minutes in all. "
        f"Threads a job: {', '.join(sorted(threads))}. Libraries: {', '.join(sorted(libraries))}."
    )
