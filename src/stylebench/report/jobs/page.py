"""Writes `report.html`: the answer, then claims, tables, figures, and the runs behind them."""

from collections.abc import Iterator
from typing import NamedTuple

from stylebench.files import write_text
from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.report.captions import (
    decoder_quality,
    scale_of,
    sources_of,
    unfinished_runs,
)
from stylebench.report.jobs.comparison import comparisons_in
from stylebench.report.jobs.grids import claims_grid, table_grids
from stylebench.report.jobs.run_details import anchor_of, run_details
from stylebench.report.page import Entry, Grid, embedded, render
from stylebench.report.ranking import Ranking
from stylebench.report.scores import Scores
from stylebench.spec.declarations import Measure
from stylebench.store.record import Record, has_record

MOST_SKIPPED_SHOWN = 100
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
    title: str
    scale: str
    ranking: Ranking
    anchors: dict[str, str]  # by method


def run(plan: Plan) -> None:
    scores, study = Scores(plan), plan.study
    drawn = study.standard_figures
    titles = {name: title for name, title in STANDARD_FIGURES.items() if name in drawn}
    titles |= {name: f"{name}: {study.figures[name].title}" for name in plan.figures}
    paths = {
        title: outputs.figure(plan, name) for name, title in titles.items() if _is_drawn(plan, name)
    }
    warnings = [f"Not run: {name}, since {why}" for name, why in plan.missing.items()]
    page = render(
        name=study.name,
        summary=scale_of(plan, study.experiments) if study.main else "",
        warnings=[*warnings, *filter(None, [unfinished_runs(plan)])],
        answers=list(_answers(scores)),
        claims=claims_grid(scores),
        tables=list(table_grids(scores)),
        figures=[embedded(title, path) for title, path in paths.items()],
        facts=_facts(plan),
        skipped=_skipped(plan),
        run_details=list(run_details(scores)),
    )
    write_text(outputs.page(plan), page)


def _is_drawn(plan: Plan, name: str) -> bool:
    """With `partial`, a file may be missing, or be another plan's."""
    drawn = plan.figures.get(name) or (plan.samples if name in plan.study.samples else None)
    return outputs.figure(plan, name).is_file() and all(
        map(has_record, drawn.steps if drawn else ())
    )


def _answers(scores: Scores) -> Iterator[Answer]:
    plan = scores.plan
    # An experiment of one method ranks nothing.
    contests = {name: one for name, one in plan.study.experiments.items() if len(one.methods) > 1}
    for name, experiment in (contests or plan.study.experiments).items():
        for split in experiment.data.test_splits(plan.study.data_dir):
            measures = {
                method: Measure(name, method, "top1", split) for method in experiment.methods
            }
            outcomes = {method: scores.outcomes(measure) for method, measure in measures.items()}
            if finished := {method: own for method, own in outcomes.items() if len(own)}:
                images, seeds = max(scores.by_image(measures[method]).shape for method in finished)
                title = f"On the {split} split, {images:,} images, {seeds} seed{'s' * (seeds > 1)}"
                yield Answer(
                    title if plan.study.main else f"{name}. {title}",
                    "" if plan.study.main else scale_of(plan, [name]),
                    Ranking(finished, comparisons_in(plan.study, name)),
                    {method: anchor_of(*measure) for method, measure in measures.items()},
                )


def _facts(plan: Plan) -> dict[str, list[str]]:
    records = [Record.load(step) for step in plan.steps if has_record(step)]
    minutes = sum(record.seconds for record in records) / 60
    libraries = {f"{n} {v}" for record in records for n, v in record.libraries.items()}
    return {
        "Scale": list(dict.fromkeys(scale_of(plan, [name]) for name in plan.study.experiments)),
        "Seeds": [", ".join(map(str, plan.study.seeds))],
        "Styles": [*filter(None, [sources_of(plan, plan.steps)]), *decoder_quality(records)],
        "Hardware": sorted({f"{r.hardware}, {r.threads} thread(s) a job" for r in records}),
        "Time": [f"{minutes:,.0f} minutes within {len(records)} jobs, some of them side by side"],
        "Libraries": [", ".join(sorted(libraries))],
        "Code": sorted({record.commit for record in records}),
    }


def _skipped(plan: Plan) -> Grid:
    skipped = outputs.skipped_images(plan)
    return Grid(
        f"Left out of the data: {len(skipped):,} file(s) or row(s).",
        "skipped.csv lists them all." * (len(skipped) > MOST_SKIPPED_SHOWN),
        ["path", "reason"],
        [list(map(Entry, one)) for one in skipped[:MOST_SKIPPED_SHOWN]],
        labels=2,
    )
