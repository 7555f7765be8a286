"""Keeps each step's `done` marker, which is all that Snakemake sees, true to its record."""

import logging
from contextlib import suppress
from pathlib import Path

from stylebench.errors import Damaged
from stylebench.files import write_text
from stylebench.plan import outputs
from stylebench.plan.plan import Plan
from stylebench.sources.listing import printable
from stylebench.store.fingerprints import file_digest
from stylebench.store.layout import DONE, folder_of
from stylebench.store.record import is_finished
from stylebench.tracking import uri

log = logging.getLogger(__name__)


def marker_of(step_id: str) -> Path:
    return folder_of(step_id) / DONE


def mark(step_id: str) -> None:
    """Writes a step's marker. Snakemake would not go by the age of an empty file."""
    marker_of(step_id).write_text(f"{step_id}\n")


def settle_markers(plan: Plan) -> None:
    for step in (step for step in plan.steps.values() if not step.is_imported):
        if not is_finished(step):
            marker_of(step.id).unlink(missing_ok=True)
        elif not marker_of(step.id).exists():
            mark(step.id)
    if _has_foreign_reports(plan):
        plan.reported.touch()
    if not uri.is_synced(plan.study.name):
        uri.receipt_of(plan.study.name).unlink(missing_ok=True)


def reports_are_stale(plan: Plan) -> bool:
    """Whether starting `plan` would make the reports due, though no run had changed."""
    return not plan.is_saved_in(plan.reported) or _has_foreign_reports(plan)


def _has_foreign_reports(plan: Plan) -> bool:
    """A git checkout can restore an old report with a new date, so this compares their content."""
    return _noted_reports(plan).is_file() and bool(_reports(plan) - _noted(plan))


def note_reports(plan: Plan) -> None:
    write_text(_noted_reports(plan), "\n".join(sorted(_reports(plan))))


def remove_stale_reports(plan: Plan) -> None:
    """Deletes reports that the last start made and this one does not, unless edited."""
    for path in sorted(_made_before(plan) - set(outputs.reports(plan))):
        if path.is_file() and _line_of(path) in _noted(plan):
            path.unlink()
        elif path.is_file():
            log.warning("%s is out of date, and stays since it may have been edited.", path)


def _made_before(plan: Plan) -> set[Path]:
    with suppress(Damaged, FileNotFoundError):
        return set(outputs.reports(Plan.load(plan.last_started)))
    with suppress(Damaged, FileNotFoundError):
        made = filter(Path.is_file, outputs.reports(Plan.load(plan.last_finished)))
        return {path for path in made if path.stat().st_mtime <= plan.last_finished.stat().st_mtime}
    return set()


def _noted(plan: Plan) -> set[str]:
    noted = _noted_reports(plan)
    return set(noted.read_text("utf-8", "replace").splitlines()) if noted.is_file() else set()


def _line_of(report: Path) -> str:
    return f"{file_digest(report)} {printable(report.as_posix())}"


def _noted_reports(plan: Plan) -> Path:
    return plan.reported.with_name("reports.txt")


def _reports(plan: Plan) -> set[str]:
    files = (
        path
        for path in plan.results.rglob("*")
        if path.suffix in outputs.SUFFIXES and path.is_file()
    )
    return set(map(_line_of, files))
