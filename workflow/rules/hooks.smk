import subprocess
import time
from contextlib import suppress

from stylebench.plan.failures import failure_report
from stylebench.plan.slurm import partition_minutes

STARTED = time.time()
WATCHERS = []


def stop_watching():
    for watcher in WATCHERS:
        with suppress(subprocess.TimeoutExpired):
            watcher.communicate(timeout=10)


onstart:
    try:
        for partition in (SITE.gpu_partition, SITE.cpu_partition) * on_slurm():
            partition_minutes(partition)
    except StylebenchError as error:
        sys.exit(str(error))
    PLAN.save(PLAN.last_started)
    command = [PYTHON, "-m", "stylebench.jobs.watcher", PLAN_FILE]
    WATCHERS.append(subprocess.Popen(command, stdin=subprocess.PIPE))


onsuccess:
    stop_watching()
    if README.exists() and README.stat().st_mtime >= STARTED:
        PLAN.save(PLAN.last_finished)
    print(outputs.closing_words(PLAN, planned=PLAN.reported.stat().st_mtime))


onerror:
    stop_watching()
    print(failure_report(PLAN, LOGS, since=STARTED), file=sys.stderr)
