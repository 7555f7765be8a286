"""The report's answer: a ranking on each split, and what every other measure adds to it."""

from collections.abc import Iterator
from typing import NamedTuple

from stylebench.metrics.balance import BALANCED
from stylebench.report import captions
from stylebench.report.captions import estimate_text
from stylebench.report.comparison import comparisons_in
from stylebench.report.metrics import tidy
from stylebench.report.overview import mean_outcomes, overall_labels
from stylebench.report.ranking import Ranking
from stylebench.report.scores import Scores
from stylebench.report.stats import Estimate, comparisons_among
from stylebench.report.tables.model import Cell, Table, text_cells
from stylebench.report.tuning import label_of
from stylebench.spec.declarations import Measure
from stylebench.spec.experiment import Experiment
from stylebench.spec.recipe import BASELINE


class Answer(NamedTuple):
    """The ranking of one experiment's methods on one split, or their mean over experiments."""

    title: str
    scale: str
    ranking: Ranking
    measures: dict[str, Measure]  # by method
    beside: dict[str, dict[str, Cell]]  # further measures, by heading and method
    labels: dict[str, str]  # by method


class OtherMetrics(NamedTuple):
    """An experiment's measures besides top-1 accuracy."""

    title: str
    words: str
    table: Table


def answers(scores: Scores) -> Iterator[Answer | OtherMetrics]:
    study = scores.plan.study
    if study.has_overview and (means := mean_outcomes(scores)):
        title = f"The mean over {', '.join(study.standard)}"
        ranking = Ranking(means, comparisons_among(len(means), 1))
        yield Answer(title, "", ranking, {}, {}, overall_labels(scores.plan))
    # An experiment of one method ranks nothing.
    contests = [name for name, e in study.experiments.items() if len(e.methods) > 1]
    for name in contests or study.experiments:
        # Right after the first ranking, since what a method is good for may be only there.
        rankings = list(_rankings(scores, name))
        yield from filter(None, [*rankings[:1], _other_metrics(scores, name), *rankings[1:]])


def _rankings(scores: Scores, name: str) -> Iterator[Answer]:
    plan, study = scores.plan, scores.plan.study
    experiment = study.experiments[name]
    data = experiment.data
    for split in dict.fromkeys([data.headline_split, *data.test_splits(study.data_dir)]):
        measures = {m: Measure(name, m, "top1", split) for m in experiment.methods}
        outcomes = {method: scores.outcomes(measure) for method, measure in measures.items()}
        if finished := {method: values for method, values in outcomes.items() if len(values)}:
            images, seeds = max(scores.by_image(measures[method]).shape for method in finished)
            where = f"On the {split} split, {images:,} images"
            if split in data.means:
                where = f"The mean over {', '.join(data.named_tests)}"
            title = f"{where}, {seeds} seed{'s' if seeds > 1 else ''}"
            yield Answer(
                title if study.main else f"{name}. {title}",
                "" if study.main else captions.scale_of(plan, [name]),
                Ranking(finished, comparisons_in(study, name)),
                measures,
                _balanced(scores, measures) if data.has_unequal_classes else {},
                {method: label_of(plan, name, method) for method in finished},
            )


def _balanced(scores: Scores, measures: dict[str, Measure]) -> dict[str, dict[str, Cell]]:
    def cell(measure: Measure) -> Cell:
        estimate = Estimate.of(scores.outcomes(measure))
        return Cell(estimate_text(estimate.mean, estimate.ci95), [measure])

    return {
        metric.heading: {
            method: cell(top1._replace(metric=name)) for method, top1 in measures.items()
        }
        for name, metric in BALANCED.items()
    }


def _subjects(experiment: Experiment) -> dict[str, str]:
    """Returns the words for each metric that a standard table compares with the baseline."""
    subjects: dict[str, str] = {}
    for evaluation in experiment.evaluations().values():
        for name, table in evaluation.tables.items():
            for metric, heading in table.metrics.items() if table.differences else ():
                subjects.setdefault(metric, f"{table.subject or name.replace('-', ' ')}, {heading}")
    # Among five classes top-5 is always 100%.
    ranked = ("top1", "top5") if experiment.data.extent.classes <= 5 else ("top1",)
    return {metric: words for metric, words in subjects.items() if metric not in ranked}


def _other_metrics(scores: Scores, name: str) -> OtherMetrics | None:
    study = scores.plan.study
    experiment, found = study.experiments[name], tidy(scores, "metrics", name)
    data, rows, gains = experiment.data, [], []
    splits = [*data.means, "test"] if data.means else data.test_splits(study.data_dir)
    for metric, subject in _subjects(experiment).items():
        methods, sign = (
            found.loc[found["metric"] == metric, "method"].unique(),
            experiment.direction_of(metric),
        )
        for split in splits if BASELINE in methods and len(methods) > 1 else ():
            measures = {method: Measure(name, method, metric, split) for method in methods}
            outcomes = {method: scores.outcomes(one) for method, one in measures.items()}
            signed = {method: sign * own.astype(float) for method, own in outcomes.items()}
            leads = {r.method: r.lead for r in Ranking(signed, comparisons_in(study, name)).rows}
            verdicts = {method: lead for method, lead in leads.items() if lead}
            best, (points, _) = next(iter(verdicts.items()))
            lead = estimate_text(sign * points.mean, points.ci95, "+z.1f")
            better, worse = (
                [method for method, one in verdicts.items() if one.verdict == verdict]
                for verdict in ("better", "worse")
            )
            base = Estimate.of(outcomes[BASELINE])
            rows.append(
                [
                    *text_cells(subject + (" ↓" if sign < 0 else ""), split, best),
                    Cell(lead, [measures[best]]),
                    Cell(estimate_text(base.mean, base.ci95), [measures[BASELINE]]),
                    *text_cells(", ".join(better), ", ".join(worse)),
                ]
            )
            if better:
                top, where = verdicts[better[0]].points, (f" on {split}" if len(splits) > 1 else "")
                gain = estimate_text(top.mean, top.ci95)
                gains.append((top.mean, f"{better[0]} by {gain} points in {subject}{where}"))
    if not rows:
        return None
    words = f"No method is clearly better than {BASELINE} in any other measure."
    if gains:
        largest = "; ".join(text for _, text in sorted(gains, reverse=True)[:3])
        more = "; and more below" if gains[3:] else ""
        words = f"Clearly better than {BASELINE}: {largest}{more}."
    table = Table(
        ["measure", "split", "best method", "its Δ", BASELINE, "clearly better", "clearly worse"],
        rows,
        label_columns=3,
        notes="↓ Lower is better. Each measure has the ranking's test to itself, so among many "
        "measures a verdict may still come by chance.",
    )
    title = "Other measures" if study.main else f"{name}. Other measures"
    return OtherMetrics(title, words, table.with_constant_in_notes("split"))
