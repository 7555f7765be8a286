import os
import sys
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.plan import outputs
from stylebench.tracking import uri
from stylebench.runner import KEEP_MEMORY
from stylebench.runner.evaluation_jobs import JOBS, evaluation_jobs, evaluations_by_run, members_of
from stylebench.runner.gpus import slots_a_gpu, visible_gpus
from stylebench.plan.graph import plan_study
from stylebench.store.layout import DONE, STORE
from stylebench.runner.markers import marker_of, settle_markers
from stylebench.runner.slurm import resources_for
from stylebench.plan.plan import Plan
from stylebench.store.step import Request
from stylebench.runner.workflow import hold_workflow_lock
from stylebench.spec.load import load_study
from stylebench.spec.site import Site

try:
    SITE = Site.load()
    if workflow.is_main_process:
        ALIVE = hold_workflow_lock()
        # A study folder's Snakefile names its own.
        DEFAULT = Path(workflow.basedir, globals().get("DEFAULT_STUDY", "config/demo.yaml"))
        PLAN = plan_study(
            load_study(workflow.overwrite_configfiles or [DEFAULT], workflow.config_settings.config)
        )
        os.environ["STYLEBENCH_PLAN"] = str(PLAN.save(PLAN.snapshot))
        # The reports have fixed names. They rerun when this copy changes, even without `.snakemake/`.
        PLAN.save(PLAN.reported)
        settle_markers(PLAN)
    else:
        # A Slurm job parses this again, perhaps days later, when the study's files have changed.
        PLAN = Plan.load(Path(os.environ["STYLEBENCH_PLAN"]))
except StylebenchError as error:
    sys.exit(str(error))

STUDY = PLAN.study
LOCAL_GPUS = len(visible_gpus())
SLOTS = slots_a_gpu()
workflow.register_resource("gpu_slots", LOCAL_GPUS * SLOTS)
EVALUATIONS = evaluations_by_run(PLAN)

PYTHON = sys.executable
PLAN_FILE = os.environ["STYLEBENCH_PLAN"]
ALLOCATOR = " ".join(map("=".join, KEEP_MEMORY.items()))
JOB = "{ALLOCATOR} {PYTHON:q} -m stylebench.runner {PLAN_FILE:q} {params.target:q} {log:q}"
JOB += " --threads {threads}" + " --slurm" * workflow.remote_exec


def step_output(kind):
    return STORE / f"{{kind,{kind}}}" / "{name}" / DONE


def step_id(wildcards):
    return f"{wildcards.kind}/{wildcards.name}"


def step_inputs(wildcards):
    """A step's name already covers its inputs, so their age says nothing; a finished one needs none."""
    step = PLAN.steps[step_id(wildcards)]
    if marker_of(step.id).exists():
        return []
    return [ancient(marker_of(source)) for source in step.inputs.values()]


def steps_of(wildcards):
    """A heavy job's: one step, or several evaluations of one run."""
    if "members" in wildcards.keys():
        return members_of(EVALUATIONS[wildcards.name], wildcards.members)
    return [PLAN.steps[step_id(wildcards)]]


def request_of(wildcards):
    return Request.of_all(steps_of(wildcards))


def on_slurm():
    return workflow.non_local_exec or workflow.remote_exec


def asked_of_slurm(resource):
    def value(wildcards, attempt):
        if not on_slurm():
            return 0 if resource == "mem_mb" else None  # that one must be a number
        return resources_for(request_of(wildcards), SITE, attempt)[resource] or None

    return value


def gpu_slots(wildcards):
    request = request_of(wildcards)
    gpus = 0 if on_slurm() else min(request.gpus, LOCAL_GPUS)
    return gpus if request.shares_gpu else gpus * SLOTS


def awaited(steps):
    """The files that a report waits for. With `partial`, it makes do with what is finished."""
    markers = map(marker_of, steps)
    return [PLAN.reported, *(m for m in markers if not STUDY.partial or m.exists())]


def can_draw(drawn):
    return not STUDY.partial or all(marker_of(step).exists() for step in drawn.steps)


RUNS = awaited(
    sorted({s for run in PLAN.runs for name in run.steps for s in PLAN.reads(run, name)})
)
METRICS = outputs.metrics(PLAN)
README = outputs.readme(PLAN)
PAGE = outputs.page(PLAN)
TRACKED = uri.receipt_of(STUDY.name)
RESULTS = [path for name in STUDY.tables for path in outputs.table(PLAN, name)]
RESULTS += [outputs.figure(PLAN, name) for name, drawn in PLAN.figures.items() if can_draw(drawn)]
if STUDY.tables or STUDY.claims:
    RESULTS += outputs.cells(PLAN)
if STUDY.main:
    RESULTS += outputs.standard_tables(PLAN) + outputs.charts(PLAN)
    RESULTS += outputs.samples(PLAN) + outputs.style_files(PLAN) if can_draw(PLAN.samples) else []
