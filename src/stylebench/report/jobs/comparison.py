"""Fills declared cells and claims, and says how far each can be held against its paper."""

from collections.abc import Iterator, Sequence
from typing import Any

from stylebench.plan.plan import Plan
from stylebench.plan.recipes import departures
from stylebench.report.captions import outside_styles, stand_ins, stylizer_file, why_unfinished
from stylebench.report.scores import Epoch, Scores
from stylebench.report.side_by_side import NOT_PUBLISHED
from stylebench.report.stats import Estimate, Outcomes, agreement, comparisons_among, verdict
from stylebench.spec.declarations import Cell, ClaimSettings, Measure
from stylebench.spec.evaluations import TIMES
from stylebench.spec.study import Study
from stylebench.store.record import Record, has_record

NAMED_DEPARTURES = 3
NO_RECIPE = "no published recipe"


def gap_in(plan: Plan, measures: Sequence[Measure]) -> str:
    """Why some or all seeds of `measures` have no value; empty if all have."""
    for measure in measures:
        if measure.experiment in plan.missing:
            return f"missing input: {plan.missing[measure.experiment]}"
    return why_unfinished(plan, plan.steps_for(measures))


def not_as_published(plan: Plan, measures: Sequence[Measure]) -> str:
    """Why `measures` are not the papers' experiments; empty if they are."""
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
            found_images = Record.load(data).stats if has_record(data) else extent._asdict()
            if (found_images["train"], found_images["test"]) != (extent.train, extent.test):
                return f"reduced or altered study ({found_images['train']:,} training images)"
    sources = set(outside_styles(plan, plan.lineage(plan.steps_for(measures)))) - {"paintings"}
    return f"styles from {' and '.join(sorted(sources))}, not paintings" if sources else ""


def _other_decoder(plan: Plan, measures: Sequence[Measure]) -> str:
    steps = plan.lineage(plan.steps_for(measures))
    sources = {plan.steps[s.inputs["data"]].label for s in steps if s.kind == "decoder"}
    notes = {f"; decoder trained on {source}" for source in sources - {"imagenet"}}
    notes |= {f"; stylizer from {stylizer_file(s)}" for s in steps if s.kind == "imported"}
    notes |= {f"; {phrase}" for phrase in stand_ins(steps)}
    return "".join(sorted(notes))


def fill_cell(scores: Scores, table: str, cell: Cell) -> dict[str, Any]:
    plan = scores.plan

    def estimate(epoch: Epoch) -> Estimate:
        own, *less = (scores.outcomes(measure, epoch) for measure in cell.measures)
        if plan.study.tables[table].errors:
            own, *less = (100 - outcomes.astype(float) for outcomes in (own, *less))
        return Estimate.of_difference(own, *less) if less else Estimate.of(own)

    has_recipe = all(measure.experiment in plan.study.recipes for measure in cell.measures)
    ours, theirs = estimate("last"), estimate("best") if has_recipe else Estimate.of(Outcomes())
    return {
        "table": table,
        "row": cell.row,
        "column": cell.column,
        "seeds": ours.seeds,
        "mean": ours.mean,
        "ci95": ours.ci95,
        "authors_protocol": theirs.mean,
        "published": cell.published or "",
        "status": gap_in(plan, cell.measures) or _status(plan, cell, theirs),
    }


def _status(plan: Plan, cell: Cell, theirs: Estimate) -> str:
    if cell.published is None:
        return NOT_PUBLISHED
    timed = "times belong to their hardware" if cell.measure.metric in TIMES else ""
    if why := not_as_published(plan, cell.measures) or cell.incomparable or timed:
        return f"not comparable: {why}"
    return agreement(theirs, cell.published) + _other_decoder(plan, cell.measures)


def comparisons_in(study: Study, experiment: str) -> int:
    """Its ranking and its claims share their risk among as many, so that they never disagree."""
    own = study.experiments[experiment]
    return comparisons_among(len(own.methods), len(own.data.test_splits(study.data_dir)))


def judged_claims(scores: Scores) -> Iterator[dict[str, Any]]:
    study = scores.plan.study
    for text, claim in study.claims.items():
        yield judge_claim(
            scores, text, claim, comparisons_in(study, claim.measures()[0].experiment)
        )


def judge_claim(
    scores: Scores, text: str, claim: ClaimSettings, comparisons: int = 1
) -> dict[str, Any]:
    plan, (own, *rivals) = scores.plan, claim.measures()
    leads = [Estimate.of_difference(*map(scores.outcomes, (own, rival))) for rival in rivals]
    outcome, deciding, advice = verdict(leads, comparisons)
    gap, altered = gap_in(plan, claim.measures()), not_as_published(plan, claim.measures())
    rival = rivals[deciding]
    return {
        "claim": text,
        "source": claim.source,
        "measure": _name(own),
        "against": _name(rival),
        "measures": (own, rival),
        "seeds": leads[deciding].seeds,
        "difference": leads[deciding].mean,
        "ci95": leads[deciding].ci95,
        "verdict": outcome,
        "to_decide": advice,
        "scope": gap or altered or "published recipe" + _other_decoder(plan, claim.measures()),
    }


def _name(measure: Measure) -> str:
    return "/".join(measure if measure.split != "test" else measure[:3])
