"""The one writer to MLflow. It reads the run folders, so jobs never meet the server."""

import logging
import math
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from stylebench.errors import Interrupted, StylebenchError
from stylebench.plan import outputs
from stylebench.plan.plan import Plan, Run
from stylebench.plan.titles import all_trials, settings_text
from stylebench.report.captions import kept_reasons
from stylebench.report.provenance import settings_of
from stylebench.report.run_result import has_lost_its_file, read_result
from stylebench.sources.listing import printable
from stylebench.spec.tuning import Point
from stylebench.store.fingerprints import digest, file_digest
from stylebench.store.record import Provenance
from stylebench.tracking import uri
from stylebench.tracking.client import TrackedRun, Tracker

SECONDS_BETWEEN_SYNCS, SECONDS_AFTER_A_FAILURE = 15, 120

log = logging.getLogger(__name__)


def track(plan: Plan) -> None:
    """Sync and write the receipt. A server that is down leaves it empty, for a later retry."""
    receipt = uri.receipt_of(plan.study.name)
    try:
        sync(plan)
        receipt.write_text(uri.receipt_text())
    except StylebenchError as error:
        if not uri.server():
            raise
        log.warning("%s", error)
        receipt.write_text("")


def watch(plans: Callable[[], list[Plan]], wait: Callable[[float], bool]) -> None:
    """Sync now and then. `wait` sleeps for at most so many seconds, and says whether to end."""
    is_last = False
    while True:
        try:
            for plan in plans():
                sync(plan)
        except StylebenchError as error:
            log.warning("%s", error)
            if is_last or wait(SECONDS_AFTER_A_FAILURE):
                return
            continue
        if is_last:
            return
        is_last = wait(SECONDS_BETWEEN_SYNCS)


def sync(plan: Plan) -> None:
    database, server = uri.DATABASE, uri.server()
    database.parent.mkdir(parents=True, exist_ok=True)
    # Two writers would each create a run, and two that create a database at once can break it.
    with FileLock(database.with_suffix(".lock")):
        if not server and uri.is_damaged():
            kept = database.replace(database.with_name(f"{database.name}.damaged"))
            log.warning("%s was damaged, and is rebuilt; the old one is %s.", database, kept.name)
            for leftover in [
                *database.parent.glob(f"{database.name}-*"),
                *database.parent.glob("*.synced"),
            ]:
                leftover.unlink()  # its journal, and the receipts of every study
        try:
            tracker = Tracker(server, database, plan.study.name)
            for run in plan.runs:
                _sync_run(tracker, plan, run)
            for run, point, train in all_trials(plan):
                _sync_run(tracker, plan, run.model_copy(update={"steps": {"train": train}}), point)
            _sync_results(tracker, plan)
        except Exception as error:  # those of MLflow, its HTTP client and its database drivers
            where, why = (uri.without_credentials(str(x)) for x in (server or database, error))
            raise StylebenchError(
                f"MLflow at {where} is not up to date: {why[:300]} "
                "Nothing is lost; `stylebench track` syncs it later."
            ) from None


def _sync_run(tracker: Tracker, plan: Plan, run: Run, trial: Point | None = None) -> None:
    """Syncs a run; or with `trial`, a grid's point, whose only split is the validation images."""
    result = read_result(plan, run)
    if (record := result.provenance) is None:
        return
    if has_lost_its_file(run):
        log.warning("%s has changed since the study began, so its run is not synced.", run.file)
        return
    failed = result.failure
    ended = "KILLED" if failed.startswith(Interrupted.WORDS) else "FAILED"
    status = "FINISHED" if result.is_trained else ended if failed else "RUNNING"
    splits = {"test": "validation"} if trial else {}
    curves = [
        (f"curve/{splits.get(p['split'], p['split'])}/{p['metric']}", p["epoch"], p["value"])
        for p in result.curves()
    ]
    finished = [step for step in run.steps.values() if plan.is_finished(step)]
    experiment = plan.study.experiments[run.experiment]
    # A run that is deleted and made again is a new run; one that resumes keeps its start.
    source = run.checksum or run.train
    identity = digest([run.experiment, run.method, source, record.started.isoformat()])
    tags = _tags(plan, run, record)
    state = digest(
        [status, len(curves), finished, tags, experiment.fusion.rounds, plan.report_code]
    )
    if tracker.has(identity, state):
        return
    epochs = experiment.training.epochs
    name = (
        f"{run.method}-{'trial' if trial else f'seed{run.seed}'}{settings_text(plan, run, trial)}"
    )
    tracked = TrackedRun(
        name=name if plan.study.main else f"{run.experiment}-{name}",
        status=status,
        started=record.started.timestamp(),
        seconds=record.seconds,
        settings={"experiment": run.experiment, "method": run.method, **settings_of(plan, run)},
        tags=tags,
        curves=curves,
        finals=[(f"{r['split']}/{r['metric']}", epochs, r["value"]) for r in result.accuracies()],
    )
    tracker.sync(identity, state, tracked)


def _tags(plan: Plan, run: Run, record: Provenance) -> dict[str, str]:
    data = plan.steps[plan.steps[run.train].inputs["data"]]
    tags = {
        "stylebench.step": run.train,
        "mlflow.source.git.commit": record.commit,
        "hardware": f"{record.processes} x {record.hardware}",
        "data_fingerprint": data.id.partition("/")[2],
        **record.libraries,
    }
    reasons = kept_reasons(plan.lineage(run.steps.values()))
    tags |= {"run_file": printable(str(run.file))} if run.file else {}
    return tags | ({"kept_after_code_change": "; ".join(reasons)} if reasons else {})


def _artifact_name(path: Path) -> str:
    return "/".join(path.parts[2:])


def _sync_results(tracker: Tracker, plan: Plan) -> None:
    """Log the study's tables and figures as the artifacts of one more run, named "results"."""
    # Older ones are another plan's, or came with the checkout.
    planned = plan.reported.stat().st_mtime if plan.reported.is_file() else math.inf
    shown = (p for p in plan.results.rglob("*") if p.suffix in outputs.SUFFIXES)
    files = sorted(p for p in shown if p.stat().st_mtime >= planned)
    state = digest({path.as_posix(): file_digest(path) for path in files})
    if files and not tracker.has("results", state):
        folders = {p: _artifact_name(p.parent) or None for p in files}
        results = TrackedRun("results", "FINISHED", planned, 0, {}, {}, artifacts=folders)
        tracker.forget_unless_among("results", map(_artifact_name, outputs.reports(plan) + files))
        tracker.sync("results", state, results)
