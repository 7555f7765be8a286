"""Writes `report.html`: the ranking, then claims, tables, figures, and the runs behind them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from stylebench.files import write_text
from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.plan.prices import hours_text
from stylebench.report import captions
from stylebench.report.comparison import comparisons_in
from stylebench.report.html.render import Picture, embedded, render
from stylebench.report.html.run_details import run_details
from stylebench.report.provenance import finished_records, library_versions, total_minutes
from stylebench.report.ranking import Ranking
from stylebench.report.scores import Scores
from stylebench.report.stats import Estimate
from stylebench.report.tables.declared import claims_table, declared_table
from stylebench.report.tables.model import Cell, Table, text_cells
from stylebench.report.tables.standard import standard_tables
from stylebench.spec.declarations import Measure
from stylebench.spec.evaluations import BALANCED
from stylebench.store.record import has_record

MOST_SKIPPED_SHOWN = 100
# The standard tables of each experiment in a study of several.
TABLES_OF_EVERY_EXPERIMENT = ("calibration", "classes", "cost")
STANDARD_FIGURES = {
    "cost": "Accuracy against training cost",
    "classes": "Gains and losses by class",
    "curves": "Learning curves",
    "fgsm": "Under attack",
    "fusion": "Fusion inference",
    "data": "The data",
    "augmentations": "What each method shows the network",
    "decoder": "Style transfer",
    "student": "The distilled stylizer",
    "distances": "Style distances between classes",
}


class Answer(NamedTuple):
    """The ranking of one experiment's methods on one split."""

    title: str
    scale: str
    ranking: Ranking
    measures: dict[str, Measure]  # by method
    beside: dict[str, dict[str, Cell]]  # further measures, by heading and method


def write_report(plan: Plan) -> None:
    scores, study = Scores(plan), plan.study
    warnings = outputs.left_out(plan)
    warnings += [captions.unfinished_runs(plan), captions.mixed_inputs(plan, plan.steps.values())]
    methods = dict.fromkeys((run.experiment, run.method) for run in plan.runs)
    page = render(
        name=study.name,
        summary=captions.scale_of(plan, study.experiments) if study.main else _progress(scores),
        warnings=list(filter(None, warnings)),
        answers=list(_answers(scores)),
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
        f"{measured} of the {len(cells)} published cells are measured." * bool(cells),
        f"{price} {scores.prices.basis}" * bool(left.runs),
    )


def _answers(scores: Scores) -> Iterator[Answer]:
    plan, study = scores.plan, scores.plan.study
    # An experiment of one method ranks nothing.
    contests = {name: e for name, e in study.experiments.items() if len(e.methods) > 1}
    for name, experiment in (contests or study.experiments).items():
        data = experiment.data
        for split in (*data.means, *data.test_splits(study.data_dir)):
            measures = {m: Measure(name, m, "top1", split) for m in experiment.methods}
            outcomes = {method: scores.outcomes(measure) for method, measure in measures.items()}
            if finished := {method: values for method, values in outcomes.items() if len(values)}:
                images, seeds = max(scores.by_image(measures[method]).shape for method in finished)
                where = f"On the {split} split, {images:,} images"
                if split in data.means:
                    where = f"The mean over {', '.join(data.named_tests)}"
                title = f"{where}, {seeds} seed{'s' * (seeds > 1)}"
                yield Answer(
                    title if study.main else f"{name}. {title}",
                    "" if study.main else captions.scale_of(plan, [name]),
                    Ranking(finished, comparisons_in(study, name)),
                    measures,
                    _balanced(scores, measures) if data.has_unequal_classes else {},
                )


def _balanced(scores: Scores, measures: dict[str, Measure]) -> dict[str, dict[str, Cell]]:
    def cell(measure: Measure) -> Cell:
        estimate = Estimate.of(scores.outcomes(measure))
        return Cell(captions.estimate_text(estimate.mean, estimate.ci95), [measure])

    return {
        heading: {method: cell(top1._replace(metric=metric)) for method, top1 in measures.items()}
        for metric, heading in BALANCED.items()
    }


def _tables(scores: Scores) -> Iterator[Table]:
    plan, study = scores.plan, scores.plan.study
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
        is_whole = study.main or study.experiments[experiment].evaluate is not None
        for name in tables if is_whole else TABLES_OF_EVERY_EXPERIMENT:
            if name not in omitted and tables[name].rows:
                table = tables[name].with_constant_in_notes("split").with_constant_in_notes("seeds")
                yield table if study.main else replace(table, title=f"{experiment}: {table.title}")


def _figures(plan: Plan) -> Iterator[Picture]:
    study = plan.study
    titles = {
        name: text for name, text in STANDARD_FIGURES.items() if name in study.standard_figures
    }
    titles |= {name: f"{name}: {study.figures[name].title}" for name in plan.figures}
    for name, title in titles.items():
        inputs = plan.figures.get(name) or (plan.samples if name in study.samples else None)
        path = outputs.figure(plan, name)
        # With `partial`, a file may be missing, or be another plan's.
        is_planned = inputs or name not in study.samples
        if is_planned and path.is_file() and all(map(has_record, inputs.steps if inputs else ())):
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
        "Styles": [*filter(None, [sources]), *captions.decoder_quality(records)],
        "Hardware": sorted({f"{r.hardware}, {r.threads} thread(s) a job" for r in records}),
        "Time": [time] * bool(records),
        "Libraries": [library_versions(records)] * bool(records),
        "Code": sorted({record.commit for record in records}),
    }


def _skipped_table(plan: Plan) -> Table:
    skipped = outputs.skipped_images(plan)
    return Table(
        ["path", "reason"],
        [text_cells(path, reason) for path, reason in skipped[:MOST_SKIPPED_SHOWN]],
        label_columns=2,
        title=f"Left out of the data: {len(skipped):,} file(s) or row(s).",
        notes="skipped.csv lists them all." if len(skipped) > MOST_SKIPPED_SHOWN else "",
    )
