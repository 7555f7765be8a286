"""Writes each finished run's measurements as a file that other machines can count."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from stylebench.files import write_text
from stylebench.metrics.balance import BALANCED
from stylebench.metrics.base import Epoch
from stylebench.plan import outputs
from stylebench.plan.imports import scoring_code
from stylebench.plan.plan import Plan, Run
from stylebench.report.captions import kept_reasons
from stylebench.report.provenance import input_checksums
from stylebench.report.run_result import SWEEP_KEYS, StoredResult
from stylebench.sources.domains import TARGET_MEAN
from stylebench.store.fingerprints import digest
from stylebench.store.layout import export_mark_of
from stylebench.store.record import Record, has_record, is_finished, stamp_of
from stylebench.store.run_files import (
    SUFFIX,
    Header,
    MadeStep,
    RunFile,
    StoredEvaluation,
    StoredMetric,
)


def export_run(plan: Plan, run: Run) -> Path | None:
    """The run's file, which replaces this store's earlier ones. An unfinished run has none."""
    steps = plan.lineage(run.steps.values())
    is_whole = all(is_finished(plan.steps[step]) for step in run.steps.values())
    is_ours = plan.steps[run.train].kind == "train" and not run.file
    if not (is_ours and is_whole and all(has_record(step.id) for step in steps)):
        return None
    stem = re.sub(r"[^\w.+-]", "_", f"{run.experiment}-{run.method}"[:100]) + f"-seed{run.seed}"
    metrics = plan.study.experiments[run.experiment].metrics
    state = [[step.id, step.code, stamp_of(step.id)] for step in steps]
    who = f"{stem}-{digest([plan.study.name, run.experiment, run.method])[:4]}"
    path = outputs.run_files(plan) / f"{who}{digest([state, metrics, plan.report_code])}{SUFFIX}"
    if not path.is_file():
        write_text(export_mark_of(path), "")
        _file_of(plan, run).save(path)
    for earlier in path.parent.glob(f"{who}*{SUFFIX}"):
        if earlier != path and export_mark_of(earlier).exists():
            earlier.unlink(missing_ok=True)
    return path


def export_finished(plan: Plan, step_ids: list[str]) -> None:
    """Writes the files of the runs that those steps belong to."""
    for run in (run for run in plan.runs if set(run.steps.values()) & set(step_ids)):
        export_run(plan, run)


def _file_of(plan: Plan, run: Run) -> RunFile:
    result, steps = StoredResult(plan, run), plan.lineage(run.steps.values())
    experiment, index = result.experiment, {step.id: n for n, step in enumerate(steps)}
    epochs: Sequence[Epoch] = get_args(Epoch) if run.experiment in plan.study.recipes else ["last"]
    evaluations = {}
    outcomes: dict[tuple[str, str, str], bytes] = {}
    for name, evaluation in ((n, e) for n, e in experiment.evaluations().items() if n in run.steps):
        metrics = []
        for epoch in epochs if evaluation.metrics else ():
            for row in result.rows(name, epoch).metrics:
                if row["split"] == TARGET_MEAN or row["metric"] in BALANCED:
                    continue  # a reader works these out again
                key, values = (epoch, row["split"], row["metric"]), row["outcomes"]
                # One number, such as fusion's beta, is no image's outcome.
                images = len(values) if len(values) > 1 or values.dtype == np.int8 else 0
                outcomes[key] = values.round().astype(np.int8).tobytes()
                metrics.append(
                    StoredMetric(
                        epoch=epoch, split=key[1], name=key[2], value=row["value"], images=images
                    )
                )
        evaluations[name] = StoredEvaluation(
            step=index[run.steps[name]],
            scoring=scoring_code().digest,
            metrics=metrics,
            sweep=[tuple(point[key] for key in SWEEP_KEYS) for point in result.rows(name).sweep],
        )
    made = [
        MadeStep(
            **Record.load(step.id).model_dump(
                include=MadeStep.model_fields.keys() - {"stats", "input_checksums"}
            ),
            **step.model_dump(include={"kind", "label", "settings", "code"}),
            inputs={role: index[source] for role, source in step.inputs.items()},
            input_checksums=input_checksums(plan, step),
            stats=Record.load(step.id).stats,
        )
        for step in steps
    ]
    listed = experiment.data.listed
    header = Header(
        study=plan.study.name,
        **run.model_dump(include={"experiment", "method", "seed"}),
        kept=[reason[:300] for reason in kept_reasons(steps)],
        listed=listed.model_dump() if listed else None,
        steps=made,
        train=index[run.train],
        evaluations=evaluations,
        curves=[tuple(point.values()) for point in result.curves()],
        predictions={epoch: result.predictions(epoch) for epoch in epochs},
        **result.images._asdict(),
    )
    return RunFile(header, outcomes)
