"""The report's tables, in which each number leads to its runs."""

from collections.abc import Iterator
from typing import Any

from stylebench.report import side_by_side
from stylebench.report.captions import scale_of, sources_of
from stylebench.report.jobs.comparison import fill_cell, judged_claims
from stylebench.report.jobs.run_details import anchor_of
from stylebench.report.jobs.tidy import sheets_of
from stylebench.report.page import Entry, Grid
from stylebench.report.scores import Scores
from stylebench.report.tables import Sheet, estimate_text
from stylebench.spec.declarations import Cell, Measure

# What every experiment gets, whatever its study declares.
BEYOND_ACCURACY = ("calibration", "classes", "cost")


def table_grids(scores: Scores) -> Iterator[Grid]:
    plan, study = scores.plan, scores.plan.study
    yield from (_declared(scores, name) for name in study.tables)
    for experiment in (name for name in study.experiments if name not in plan.missing):
        sheets = sheets_of(scores, experiment)
        names = [name for name in study.standard_tables or BEYOND_ACCURACY if name != "main"]
        if study.experiments[experiment].data.extent.classes <= 5 and "top5" in names:
            names.remove("top5")
        for sheet in (sheets[name] for name in names if name in sheets and len(sheets[name].grid)):
            title = sheet.title if study.main else f"{experiment}: {sheet.title}"
            yield _standard(title, sheet, experiment)


def _standard(title: str, sheet: Sheet, experiment: str) -> Grid:
    """A column of splits or of seeds that says one thing goes into the caption."""
    grid = sheet.grid
    constant = [name for name in ("split", "seeds") if name in grid and grid[name].nunique() == 1]
    headings = [heading for heading in grid.columns if heading not in constant]
    labels = sheet.labels - ("split" in constant)

    def entry(line: dict[Any, str], heading: str) -> Entry:
        if heading in sheet.measures:
            split, metric = sheet.measures[heading]
            return Entry(
                line[heading], anchor_of(experiment, line["method"], metric, split or line["split"])
            )
        is_label = heading in headings[:labels]
        return Entry(line[heading], "" if is_label else anchor_of(experiment, line["method"]))

    rows = [[entry(line, heading) for heading in headings] for line in grid.to_dict("records")]
    stated = [f"{name.capitalize()}: {grid[name].iloc[0]}." for name in constant]
    return Grid(title, " ".join([sheet.notes, *stated]), headings, rows, labels)


def _declared(scores: Scores, name: str) -> Grid:
    plan, table = scores.plan, scores.plan.study.tables[name]
    cells, style = table.cells(), side_by_side.number_style(table)
    filled = [fill_cell(scores, name, cell) for cell in cells]
    marks, notes = side_by_side.footnotes(filled)

    def entry(cell: Cell, values: side_by_side.FilledCell) -> Entry:
        ours, theirs, published = side_by_side.texts_of(values, style, marks)
        beside = {"published": published, "authors' protocol": theirs}
        note = "\n".join(f"{source} {text}" for source, text in beside.items() if text)
        anchors = [anchor_of(*measure) * bool(values["seeds"]) for measure in cell.measures]
        return Entry(ours, anchors[0], note, *anchors[1:])

    entries = {(c.row, c.column): entry(c, values) for c, values in zip(cells, filled, strict=True)}
    rows = [
        [Entry(row), *(entries.get((row, column), Entry("")) for column in table.columns)]
        for row in table.rows
    ]
    sentences = [
        *(side_by_side.in_words(fill_cell(scores, name, c), style) for c in table.caption_cells()),
        side_by_side.legend(filled),
        notes,
        scale_of(plan, (measure.experiment for measure in table.measures())),
        sources_of(plan, plan.steps_for(table.measures())),
    ]
    return Grid(f"{name}: {table.title}", " ".join(sentences), ["", *table.columns], rows)


def claims_grid(scores: Scores) -> Grid:
    def link(text: str, measure: Measure) -> Entry:
        return Entry(text, anchor_of(*measure) if len(scores.outcomes(measure)) else "")

    rows = []
    for judged in judged_claims(scores):
        own, rival = judged["measures"]
        note = "; ".join(filter(None, [judged["to_decide"], judged["scope"]]))
        points = estimate_text(judged["difference"], judged["ci95"], "+z.2f")
        rows.append(
            [
                Entry(judged["claim"], note=judged["source"]),
                Entry(judged["verdict"], note=note),
                link(judged["against"], rival),
                link(points, own),
            ]
        )
    caption = (
        "A claim is supported if it is clearly ahead of every rival, and contradicted if it is "
        "clearly behind one, by the ranking's own test."
    )
    return Grid("", caption, ["claim", "verdict", "deciding rival", "lead"], rows, labels=3)
