"""Brings the files that Snakemake goes by into line with what is really finished."""

from pathlib import Path

from stylebench.plan import destination
from stylebench.plan.layout import DONE, folder_of
from stylebench.plan.record import is_finished
from stylebench.plan.steps import Plan


def marker_of(step_id: str) -> Path:
    return folder_of(step_id) / DONE


def settle_markers(plan: Plan) -> None:
    for step in plan.steps.values():
        if not is_finished(step):
            marker_of(step.id).unlink(missing_ok=True)
        elif not marker_of(step.id).exists():
            marker_of(step.id).touch()
    if not destination.is_synced(plan.study.name):
        destination.receipt_of(plan.study.name).unlink(missing_ok=True)
