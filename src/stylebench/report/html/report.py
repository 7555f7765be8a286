"""Writes `report.html`: the ranking, then claims, tables, figures, and the runs behind them."""

from collections.abc import Iterator
from dataclasses import replace

from stylebench.files import write_text
from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.plan.prices import hours_text
from stylebench.report import captions
from stylebench.report.html.answers import answers
from stylebench.report.html.render import Picture, embedded, render
from stylebench.report.html.run_details import run_details
from stylebench.report.provenance import finished_records, library_versions, total_minutes
from stylebench.report.scores import Scores
from stylebench.report.tables.declared import claims_table, declared_table
from stylebench.report.tables.model import Table, text_cells
from stylebench.report.tables.overview import overview_table
from stylebench.report.tables.standard import standard_tables

MAX_SKIPPED_SHOWN = 100
# What the report shows of an experiment without the standard results.
TABLES_OF_A_RECIPE = ("calibration", "classes", "cost")
STANDARD_FIGURES = {
    "cost": "Accuracy against training cost",
    "classes": "Gains and losses by class",
    "curves": "Learning curves",
    "fgsm": "Under attack",
    "fusion": "Fusion inference",
    "tuning": "The grids, on validation",
    "data": "The data",
    "augmentations": "What each method shows the network",
    "decoder": "Style transfer",
    "student": "The distilled stylizer",
    "distances": "Style distances between classes",
}


def write_report(plan: Plan) -> None:
    scores, study = Scores(plan), plan.study
    warnings = outputs.left_out(plan)
    warnings += [captions.unfinished_runs(plan, study.experiments)]
    warnings += [captions.mixed_inputs(plan, plan.steps.values())]
    methods = dict.fromkeys((run.experiment, run.method) for run in plan.runs)
    page = render(
        name=study.name,
        summary=captions.scale_of(plan, study.experiments) if study.main else _progress(scores),
        warnings=list(filter(None, warnings)),
        answers=list(answers(scores)),
        claims=claims_table(scores),
        tables=list(_tables(scores)),
        figures=list(_figures(plan)),
        facts=_facts(plan),
        skipped=_skipped_table(plan),
        run_details=[run_details(scores, experiment, method) for experiment, method in methods],
    )
    write_text(outputs.page(plan), page)


def _progress(scores: Scores) -> str:
    """Return how many of the published cells are measured, and what the rest of the study costs."""
    plan = scores.plan
    tables = plan.study.tables.values()
    cells = [cell for table in tables for cell in table.cells() if cell.published]
    measured = sum(all(len(scores.outcomes(m)) for m in cell.measures) for cell in cells)
    left = scores.prices.of([*plan.runs, *plan.blocked])
    price = f"{left.runs} runs and {hours_text(left.gpu_hours)} GPU-hours are left."
    return captions.joined(
        f"{measured} of the {len(cells)} published cells are measured." if cells else "",
        f"{price} {scores.prices.basis}" if left.runs else "",
    )


def _tables(scores: Scores) -> Iterator[Table]:
    plan, study = scores.plan, scores.plan.study
    if study.has_overview:
        yield overview_table(scores)
    for name in study.tables:
        table = declared_table(scores, name)
        yield replace(table, title=f"{name}: {table.title}")
    for experiment in dict.fromkeys(run.experiment for run in plan.runs):
        tables = standard_tables(scores, experiment)
        # The ranking stands for the main table, and among five classes top-5 is always 100%.
        has_few_classes = study.experiments[experiment].data.extent.classes <= 5
        omitted = {"main", "top5"} if has_few_classes else {"main"}
        if study.experiments[experiment].data.has_unequal_classes:
            omitted.remove("main")  # it then has differences that the ranking lacks
        for name in tables if experiment in study.standard else TABLES_OF_A_RECIPE:
            if name not in omitted and tables[name].rows:
                table = tables[name].with_constant_in_notes("split").with_constant_in_notes("seeds")
                yield table if study.main else replace(table, title=f"{experiment}: {table.title}")


def _figures(plan: Plan) -> Iterator[Picture]:
    study, planned, inputs = plan.study, outputs.figures(plan), outputs.drawn_from(plan)
    titles = {
        study.name_of(experiment, name): title if study.main else f"{experiment}: {title}"
        for experiment in study.standard
        for name, title in STANDARD_FIGURES.items()
    }
    titles |= {name: f"{name}: {study.figures[name].title}" for name in plan.figures}
    for name, title in titles.items():
        # With `partial`, a file may be missing, or be another plan's.
        path = planned.get(name)
        if path and path.is_file() and all(map(plan.has_provenance, inputs.get(path, ()))):
            yield embedded(title, path)


def _facts(plan: Plan) -> dict[str, list[str]]:
    """Return the paragraphs on scale, hardware and versions, by their heading."""
    records = finished_records(plan)
    minutes, sources = total_minutes(records), captions.sources_of(plan, plan.steps)
    scales = (captions.scale_of(plan, [name]) for name in plan.study.experiments)
    time = f"{minutes:,.0f} minutes within {len(records)} jobs, some of them side by side"
    return {
        "Scale": list(dict.fromkeys(scales)),
        "Seeds": [", ".join(map(str, plan.study.seeds))],
        "Styles": [*filter(None, [sources]), *captions.decoder_quality(plan)],
        "Hardware": sorted({f"{r.hardware}, {r.threads} thread(s) a job" for r in records}),
        "Time": [time] if records else [],
        "Libraries": [library_versions(records)] if records else [],
        "Code": sorted({record.commit for record in records}),
    }


def _skipped_table(plan: Plan) -> Table:
    skipped = outputs.skipped_images(plan)
    return Table(
        ["path", "reason"],
        [text_cells(path, reason) for path, reason in skipped[:MAX_SKIPPED_SHOWN]],
        label_columns=2,
        title=f"Left out of the data: {len(skipped):,} file(s) or row(s).",
        notes="skipped.csv lists them all." if len(skipped) > MAX_SKIPPED_SHOWN else "",
    )
