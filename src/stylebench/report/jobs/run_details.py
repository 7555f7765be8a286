"""For each method: its runs, each seed's numbers, and the settings that made them."""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from stylebench.plan.plan import Plan, Run
from stylebench.report.jobs.run_settings import settings_of
from stylebench.report.page import Entry, Grid
from stylebench.report.scores import Scores
from stylebench.spec.declarations import Measure
from stylebench.store.fingerprints import digest
from stylebench.store.layout import STORE
from stylebench.store.record import Record, has_record

EVALUATIONS = ("fgsm", "pgd", "fusion")


class RunDetails(NamedTuple):
    title: str
    anchor: str
    runs: Grid
    metrics: Grid
    metric_anchors: list[str]
    settings: str


def anchor_of(experiment: str, method: str, metric: str = "", split: str = "") -> str:
    return f"r{digest([experiment, method, metric, split])}"


def run_details(scores: Scores) -> Iterator[RunDetails]:
    plan = scores.plan
    for experiment, method in dict.fromkeys((one.experiment, one.method) for one in plan.runs):
        runs = plan.runs_of(Measure(experiment, method))
        values: dict[tuple[str, str], dict[int, str]] = {}
        for one in runs:
            for row in (row for name in one.steps for row in scores.rows(one, name).metrics):
                values.setdefault((row["metric"], row["split"]), {})[one.seed] = (
                    f"{row['value']:.4g}"
                )
        rows = [
            list(map(Entry, [*key, *(by_seed.get(one.seed, "") for one in runs)]))
            for key, by_seed in values.items()
        ]
        yield RunDetails(
            method if plan.study.main else f"{experiment}: {method}",
            anchor_of(experiment, method),
            Grid(
                "",
                "",
                ["seed", f"folder in {STORE}", "hardware", "seconds"],
                list(map(_run, runs)),
                3,
            ),
            Grid("", "", ["metric", "split", *(f"seed {one.seed}" for one in runs)], rows, 2),
            [anchor_of(experiment, method, *key) for key in values],
            _as_yaml(plan, runs[0]),
        )


def _run(one: Run) -> list[Entry]:
    record = Record.load(one.train) if has_record(one.train) else None
    made = [record.hardware, f"{record.seconds:,.0f}"] if record else ["not finished", ""]
    return list(map(Entry, [str(one.seed), one.train, *made]))


def _as_yaml(plan: Plan, one: Run) -> str:
    def stated(tree: Any) -> Any:
        if not isinstance(tree, dict):
            return tree
        return {key: stated(own) for key, own in tree.items() if own is not None and key != "seed"}

    settings, experiment = settings_of(plan, one), plan.study.experiments[one.experiment]
    of_tests = experiment.model_dump(mode="json", include=set(EVALUATIONS) & set(one.steps))
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.sort_base_mapping_type_on_output = None, False  # type: ignore[assignment]
    yaml.dump(
        stated({"parts": None, **settings, "network": None, **of_tests}), text := io.StringIO()
    )
    return text.getvalue()
