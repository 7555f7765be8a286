"""Brings the files that Snakemake goes by into line with what is really finished."""

from pathlib import Path

from stylebench.files import write_text
from stylebench.plan import destination
from stylebench.plan.fingerprints import file_digest
from stylebench.plan.layout import DONE, folder_of
from stylebench.plan.record import is_finished
from stylebench.plan.steps import Plan

REPORT_SUFFIXES = (".csv", ".html", ".md", ".png", ".tex")


def marker_of(step_id: str) -> Path:
    return folder_of(step_id) / DONE


def mark(step_id: str) -> None:
    """Snakemake would not go by the age of an empty file."""
    marker_of(step_id).write_text(f"{step_id}\n")


def settle_markers(plan: Plan) -> None:
    for step in plan.steps.values():
        if not is_finished(step):
            marker_of(step.id).unlink(missing_ok=True)
        elif not marker_of(step.id).exists():
            mark(step.id)
    # Git gives an old report a new date.
    noted = _noted_reports(plan)
    if noted.is_file() and _reports(plan) - set(noted.read_text("utf-8").splitlines()):
        plan.reported.touch()
    if not destination.is_synced(plan.study.name):
        destination.receipt_of(plan.study.name).unlink(missing_ok=True)


def note_reports(plan: Plan) -> None:
    write_text(_noted_reports(plan), "\n".join(sorted(_reports(plan))))


def _noted_reports(plan: Plan) -> Path:
    return plan.reported.with_name("reports.txt")


def _reports(plan: Plan) -> set[str]:
    files = (path for path in plan.results.rglob("*") if path.suffix in REPORT_SUFFIXES)
    return {f"{file_digest(path)} {path.as_posix()}" for path in files}
