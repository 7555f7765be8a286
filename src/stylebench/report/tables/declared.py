"""The tables and claims that a study declares, with the papers' numbers beside ours."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.plan.prices import hours_text
from stylebench.plan.selection import Selection
from stylebench.report import comparison
from stylebench.report.captions import estimate_text, joined, scale_of, sources_of
from stylebench.report.comparison import NOT_PUBLISHED, CellResult, score_cell
from stylebench.report.scores import Scores
from stylebench.report.tables.formats import write_table
from stylebench.report.tables.model import Cell, Merit, Table
from stylebench.spec.declarations import Measure
from stylebench.spec.evaluations import INTERVALS, TIMES

OURS = f"Our numbers are from the last epoch. {INTERVALS}"
PROTOCOL = '"Authors\' protocol" is the same runs measured as the paper did.'
PUBLISHED = '"Published" is the paper\'s number, not ours.'
PRICED = "A cell without a result gives the GPU-hours of all its seeds, shared steps included."
VERDICTS = ("agrees", "differs")


def write_declared_table(plan: Plan, name: str) -> None:
    write_table(
        declared_table(Scores(plan), name), outputs.table(plan, name), f"{plan.study.name}/{name}"
    )


def declared_table(scores: Scores, name: str) -> Table:
    plan, settings = scores.plan, scores.plan.study.tables[name]
    measures = settings.measures()
    results = [score_cell(scores, name, cell) for cell in settings.cells()]
    decimals = _decimals(plan.study.decimals, measures, results)
    style = f"z.{decimals}f"
    marks, footnotes = _footnotes(results)
    cells = {
        (cell.row, cell.column): replace(
            _cell(result, cell.measures, style, marks),
            merit=None
            if cell.minus
            else _merit(plan, name, cell.measure, round(result.mean, decimals)),
        )
        for cell, result in zip(settings.cells(), results, strict=True)
    }
    rows = [
        [Cell(row), *(cells.get((row, column), Cell()) for column in settings.columns)]
        for row in settings.rows
    ]
    notes = joined(
        *(_in_words(score_cell(scores, name, cell), style) for cell in settings.caption_cells()),
        OURS * any(result.seeds for result in results),
        PROTOCOL * any(not math.isnan(result.authors_protocol) for result in results),
        PUBLISHED * any(result.published for result in results),
        footnotes,
        (
            f"{PRICED} {scores.prices.basis}"
            if any(r.gpu_hours_left and not r.seeds for r in results)
            else ""
        ),
        scale_of(plan, (measure.experiment for measure in measures)),
        sources_of(plan, plan.steps_for(measures)),
    )
    headings = ["", *settings.columns]
    return Table(headings, rows, title=settings.title, notes=notes, data=pd.DataFrame(results))


def _decimals(least: int, measures: Sequence[Measure], results: Sequence[CellResult]) -> int:
    """Return enough decimals for the published numbers, and for two digits of the shortest time."""
    needed = [len(result.published.partition(".")[2]) for result in results]
    if all(measure.metric in TIMES for measure in measures):
        needed += [1 - math.floor(math.log10(r.mean)) for r in results if r.mean > 0]
    return max([least, *needed])


def _merit(plan: Plan, table: str, measure: Measure, shown: float) -> Merit | None:
    if math.isnan(shown):
        return None
    experiment = plan.study.experiments[measure.experiment]
    sign = experiment.direction_of(measure.metric) * (-1 if plan.study.tables[table].errors else 1)
    # Fusion and its control are ways to classify the same plain images.
    metric = re.sub(r"^(fusion|tta).*_top1_m\d+$", "top1", measure.metric)
    data = experiment.data
    return Merit((data.name, data.folder, metric, measure.split), sign * shown)


def _footnotes(results: Sequence[CellResult]) -> tuple[dict[str, str], str]:
    """Return each status's mark, and the footnotes. What holds for every cell needs no mark."""
    statuses = list(dict.fromkeys(result.status for result in results))
    notes = [status for status in statuses if not status.startswith((*VERDICTS, NOT_PUBLISHED))]
    marks = {} if len(statuses) == 1 else {note: f"({n})" for n, note in enumerate(notes, 1)}
    seeds = [result.seeds for result in results]
    counts = " to ".join(map(str, sorted({min(seeds), max(seeds)})))
    words = [f"Seeds: {counts}."] if any(seeds) else []
    words += [f"{marks.get(note, 'Every cell:')} {note.rstrip('.')}." for note in notes]
    return marks, " ".join(words)


def _cell(
    result: CellResult, measures: Sequence[Measure], style: str, marks: Mapping[str, str]
) -> Cell:
    ours = estimate_text(result.mean, result.ci95, style) or _no_result(result.gpu_hours_left)
    verdict = "".join(f" ({word})" for word in VERDICTS if result.status.startswith(word))
    references = {
        "authors' protocol": estimate_text(result.authors_protocol, style=style),
        "published": result.published + verdict,
    }
    text = joined(ours, marks.get(result.status, ""))
    return Cell(text, measures if result.seeds else (), references)


def _no_result(gpu_hours_left: float) -> str:
    return f"no result: {hours_text(gpu_hours_left)} h" if gpu_hours_left else "no result"


def _in_words(result: CellResult, style: str) -> str:
    """Return the sentence for a number that the paper gives in its caption."""
    cell = _cell(result, (), style, {})
    published = cell.references["published"]
    return f"{result.row}: ours {cell.text}" + (f", published {published}." if published else ".")


def claims_table(scores: Scores) -> Table:
    def measured(text: str, measure: Measure) -> Cell:
        return Cell(text, [measure] if len(scores.outcomes(measure)) else [])

    def row(text: str) -> list[Cell]:
        result, plan = comparison.judge_claim(scores, text), scores.plan
        claim = Cell(result.claim, note=result.source)
        if not result.seeds:
            runs, _ = plan.selected(Selection.of(plan.study.claims[text].measures()))
            price = Cell(_no_result(scores.prices.of(runs).gpu_hours))
            return [claim, Cell(result.verdict, note=result.scope), Cell(), price]
        return [
            claim,
            Cell(result.verdict, note="; ".join(filter(None, [result.to_decide, result.scope]))),
            measured(comparison.measure_name(result.against), result.against),
            measured(estimate_text(result.difference, result.ci95, "+z.2f"), result.measure),
        ]

    rows = list(map(row, scores.plan.study.claims))
    notes = (
        "A claim is supported if it is clearly ahead of every rival, and contradicted if it is "
        "clearly behind one, by the ranking's own test."
    )
    notes += f" {PRICED}" if any(not lead.measures for *_, lead in rows) else ""
    return Table(["claim", "verdict", "deciding rival", "lead"], rows, label_columns=3, notes=notes)
