"""Scores declared cells and claims, and says how far each can be held against its paper."""

from collections.abc import Sequence
from typing import NamedTuple

from stylebench.metrics.base import Epoch
from stylebench.plan.plan import Plan
from stylebench.plan.recipes import departures
from stylebench.plan.selection import Selection
from stylebench.report.captions import (
    mixed_inputs,
    outside_styles,
    stand_ins,
    stylizer_file,
    why_unfinished,
)
from stylebench.report.scores import Scores
from stylebench.report.stats import Estimate, Outcomes, agreement, comparisons_among, verdict
from stylebench.spec.declarations import DeclaredCell, Measure
from stylebench.spec.evaluations import TIMES
from stylebench.spec.study import Study

NAMED_DEPARTURES = 3
NO_RECIPE = "no published recipe"
POOLED = "; it pools runs with different stylizers or data"
NOT_PUBLISHED = "not published"


class CellResult(NamedTuple):
    """A row of cells.csv."""

    table: str
    row: str
    column: str
    seeds: int
    mean: float
    ci95: float
    authors_protocol: float
    published: str
    status: str
    gpu_hours_left: float  # for all its seeds, with the steps that it shares with other cells


class ClaimResult(NamedTuple):
    """A row of claims.csv."""

    claim: str
    source: str
    measure: Measure
    against: Measure  # the rival that decides the verdict
    seeds: int
    difference: float
    ci95: float
    verdict: str
    scope: str
    to_decide: str


def why_incomplete(plan: Plan, measures: Sequence[Measure]) -> str:
    """Return why some or all seeds of `measures` have no value, or "" if all have one."""
    for run in plan.blocked:
        if any(measure[:2] == (run.experiment, run.method) for measure in measures):
            return f"missing input: {plan.missing[run.experiment]}"
    return why_unfinished(plan, plan.steps_for(measures))


def why_not_as_published(plan: Plan, measures: Sequence[Measure]) -> str:
    """Return how the runs of `measures` depart from the published recipe, or "" if they don't."""
    keys: set[str] = set()
    for measure in measures:
        uses_style = any(s.kind == "stylizer" for s in plan.lineage(plan.steps_for([measure])))
        found = departures(plan.study, measure, uses_style)
        if found is None:
            return NO_RECIPE
        keys.update(found)
    if keys:
        parts = keys if len(keys) <= NAMED_DEPARTURES else {key.split(".")[0] for key in keys}
        return f"reduced or altered study ({', '.join(sorted(parts))})"
    for measure in measures:
        extent = plan.study.experiments[measure.experiment].data.extent
        for data in {plan.steps[run.train].inputs["data"] for run in plan.runs_of(measure)}:
            found_images = extent._asdict() | (
                plan.provenance(data).stats if plan.has_provenance(data) else {}
            )
            if (found_images["train"], found_images["test"]) != (extent.train, extent.test):
                return f"reduced or altered study ({found_images['train']:,} training images)"
    sources = set(outside_styles(plan, plan.lineage(plan.steps_for(measures)))) - {"paintings"}
    return f"styles from {' and '.join(sorted(sources))}, not paintings" if sources else ""


def input_caveats(plan: Plan, measures: Sequence[Measure]) -> str:
    """Return a clause, starting with "; ", for each thing to know about the inputs."""
    steps = plan.lineage(plan.steps_for(measures))
    sources = {s.dataset for s in steps if s.kind == "decoder"}
    notes = {f"; decoder trained on {source}" for source in sources - {"imagenet"}}
    notes |= {f"; stylizer from {stylizer_file(s)}" for s in steps if s.kind == "imported"}
    notes |= {f"; {phrase}" for phrase in stand_ins(steps)}
    notes |= {POOLED} if mixed_inputs(plan, steps) else set()
    return "".join(sorted(notes))


def score_cell(scores: Scores, table: str, cell: DeclaredCell) -> CellResult:
    plan = scores.plan

    def estimate(epoch: Epoch) -> Estimate:
        terms = [scores.outcomes(measure, epoch) for measure in cell.measures]
        if plan.study.tables[table].errors:
            terms = [100 - outcomes.astype(float) for outcomes in terms]
        return Estimate.of_difference(*terms) if cell.minus else Estimate.of(*terms)

    has_recipe = all(measure.experiment in plan.study.recipes for measure in cell.measures)
    ours, theirs = estimate("last"), estimate("best") if has_recipe else Estimate.of(Outcomes())
    return CellResult(
        table=table,
        row=cell.row,
        column=cell.column,
        seeds=ours.seeds,
        mean=ours.mean,
        ci95=ours.ci95,
        authors_protocol=theirs.mean,
        published=cell.published or "",
        status=why_incomplete(plan, cell.measures) or _status(plan, cell, theirs),
        gpu_hours_left=scores.prices.of(plan.selected(Selection.of(cell.measures))[0]).gpu_hours,
    )


def _status(plan: Plan, cell: DeclaredCell, theirs: Estimate) -> str:
    if cell.published is None:
        return NOT_PUBLISHED
    timed = "times belong to their hardware" if cell.measure.metric in TIMES else ""
    if why := why_not_as_published(plan, cell.measures) or cell.incomparable or timed:
        return f"not comparable: {why}"
    return agreement(theirs, cell.published) + input_caveats(plan, cell.measures)


def comparisons_in(study: Study, name: str) -> int:
    """Return an experiment's number of comparisons, for its ranking and its claims alike."""
    return comparisons_among(len(study.experiments[name].methods), len(study.splits_of(name)))


def judge_claim(scores: Scores, text: str) -> ClaimResult:
    plan, claim = scores.plan, scores.plan.study.claims[text]
    measure, *rivals = measures = claim.measures()
    leads = [Estimate.of_difference(*map(scores.outcomes, (measure, rival))) for rival in rivals]
    outcome, deciding, advice = verdict(leads, comparisons_in(plan.study, measure.experiment))
    caveat = why_incomplete(plan, measures) or why_not_as_published(plan, measures)
    scope = caveat or "published recipe" + input_caveats(plan, measures)
    if caveat and mixed_inputs(plan, plan.lineage(plan.steps_for(measures))):
        scope += POOLED
    return ClaimResult(
        claim=text,
        source=claim.source,
        measure=measure,
        against=rivals[deciding],
        seeds=leads[deciding].seeds,
        difference=leads[deciding].mean,
        ci95=leads[deciding].ci95,
        verdict=outcome,
        scope=scope,
        to_decide=advice,
    )


def measure_name(measure: Measure) -> str:
    """Return "experiment/method/metric", and "/split" unless that is the test split."""
    return "/".join(measure if measure.split != "test" else measure[:3])
