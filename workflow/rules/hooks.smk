# What happens as the workflow starts and ends.
import subprocess
import time
from contextlib import suppress

from stylebench.runner.evaluation_jobs import waited_in_vain
from stylebench.runner.workflow import failure_report, handle_sigterm_in_a_thread
from stylebench.runner.markers import note_reports, remove_stale_reports
from stylebench.runner.slurm import partition_minutes

STARTED = time.time()
HELPERS = []


def check_partitions():
    for partition in (SITE.gpu_partition, SITE.cpu_partition):
        partition_minutes(partition)  # refuses an unknown one


def wind_up():
    note_reports(PLAN)
    for helper in HELPERS:
        with suppress(subprocess.TimeoutExpired):
            helper.communicate(timeout=10)


onstart:
    handle_sigterm_in_a_thread()
    refuse_the_stock_slurm_executor()
    try:
        if on_slurm():
            check_partitions()
    except StylebenchError as error:
        sys.exit(str(error))
    remove_stale_reports(PLAN)
    PLAN.save(PLAN.last_started)
    PLAN.note_start()
    due = (step for step in PLAN.steps.values() if step.id in WANTED and is_due(step.id))
    if space := outputs.space_needed(due):
        print(space, file=sys.stderr)
    command = [sys.executable, "-m", "stylebench.tracking", PLAN_FILE]
    HELPERS.append(subprocess.Popen(command, stdin=subprocess.PIPE))


onsuccess:
    wind_up()
    if README.exists() and README.stat().st_mtime >= STARTED:
        PLAN.save(PLAN.last_finished)
    print(outputs.closing_words(PLAN, planned=PLAN.reported.stat().st_mtime))


onerror:
    wind_up()
    report = failure_report(PLAN, LOGS, since=STARTED) + waited_in_vain(PLAN, due_evaluations())
    print(report, file=sys.stderr)
