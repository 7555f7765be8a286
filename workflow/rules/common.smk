import shutil
import sys
import time

from stylebench.errors import StylebenchError
from stylebench.plan import outputs
from stylebench.plan.failures import failure_report
from stylebench.plan.graph import plan_study
from stylebench.plan.outputs import closing_words
from stylebench.plan.steps import RECORD, STORE, folder_of
from stylebench.spec.load import load_study

STARTED = time.time()

try:
    PLAN = plan_study(load_study(config, workflow.configfiles))
except StylebenchError as error:
    sys.exit(str(error))

# Jobs read a copy that is named by its content, so a dry run of other settings can't disturb them.
PLAN_FILE = str(PLAN.save(STORE / "plans" / f"{PLAN.id}.json"))
# The reports have fixed names. They rerun when this copy changes, even without `.snakemake/`.
CURRENT_PLAN = PLAN.save(PLAN.reported)
STUDY_FOLDER = CURRENT_PLAN.parent

METRICS = outputs.metrics(PLAN)
TABLES = outputs.tables(PLAN)
FIGURES = outputs.figures(PLAN)
SAMPLES = outputs.samples(PLAN)
TRACKED = outputs.MLFLOW_DATABASE.parent / f"{PLAN.study.name}.synced"

LOGS = [folder_of(step) / "log.txt" for step in PLAN.steps]
LOGS += [STUDY_FOLDER / f"{report}.log" for report in outputs.REPORTS]

PYTHON = sys.executable
# glibc would hand each large tensor back to the kernel, which slows CPU stylising by half.
KEEP_MEMORY = "MALLOC_MMAP_THRESHOLD_=1000000000 MALLOC_TRIM_THRESHOLD_=1000000000"
JOB = "{KEEP_MEMORY} {PYTHON:q} -m stylebench.jobs {PLAN_FILE:q} {params.target:q} {log:q}"

# Jobs share one GPU, so claim enough cores to keep them to about four at a time.
THREADS = max(PLAN.study.threads, (workflow.cores or 1) // 4 if shutil.which("nvidia-smi") else 1)


def record_of(step):
    return folder_of(step) / RECORD


def step_output(kind):
    return STORE / f"{{kind,{kind}}}" / "{name}" / RECORD


def step_id(wildcards):
    return f"{wildcards.kind}/{wildcards.name}"


def step_inputs(wildcards):
    """A step's name already covers its inputs, so their age says nothing."""
    return [ancient(record_of(step)) for step in PLAN.steps[step_id(wildcards)].inputs.values()]
