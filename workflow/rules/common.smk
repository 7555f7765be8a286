# Plans the study, and defines the helpers that the rules share.
import os
import re
import shlex
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from stylebench.errors import StylebenchError
from stylebench.plan import outputs
from stylebench.plan.imports import listing_of
from stylebench.plan.plan import Plan
from stylebench.plan.preview import preview
from stylebench.plan.prices import Prices
from stylebench.plan.titles import title_of
from stylebench.runner.command import job_command
from stylebench.runner.evaluation_jobs import evaluation_jobs, evaluations_by_run, members_of
from stylebench.runner.gpus import slots_a_gpu, visible_gpus
from stylebench.runner.locks import refuse_a_store_without_locks
from stylebench.runner.markers import marker_of, reports_are_stale, settle_markers
from stylebench.runner.open_store import open_store
from stylebench.runner.slurm import (
    RESOURCES,
    WRONG_EXECUTOR,
    minutes_for,
    request_text,
    resources_for,
)
from stylebench.runner.workflow import hold_workflow_lock, only_looks, why_not_forced
from stylebench.spec.evaluations import KINDS
from stylebench.spec.load import load_study
from stylebench.spec.overrides import read_overrides
from stylebench.spec.site import Site
from stylebench.store.layout import DONE, JUDGE
from stylebench.store.step import Request
from stylebench.tracking import uri

ONLY_DRAWS = only_looks(sys.argv)
IS_DRY = workflow.is_main_process and (ONLY_DRAWS or workflow.output_settings.dryrun)
try:
    SITE = Site.load()
    if workflow.is_main_process:
        # A study folder's Snakefile names its own.
        DEFAULT = Path(workflow.basedir, globals().get("DEFAULT_STUDY", "config/demo.yaml"))
        FILES = workflow.overwrite_configfiles or [DEFAULT]
        # As they were typed: in Snakemake's own reading, every nested value is text.
        OVERRIDES = read_overrides(workflow.config_settings.config_args)
        STUDY = load_study(FILES, OVERRIDES, listing_of)
        if IS_DRY:
            PLAN, SCRATCH = preview(STUDY), TemporaryDirectory(prefix="stylebench-")
            PLAN_FILE = str(PLAN.save(Path(SCRATCH.name, "plan.json")))
        else:
            refuse_a_store_without_locks()
            PLAN = open_store(STUDY)
            PLAN_FILE = str(PLAN.save(PLAN.snapshot))
            os.environ.update(STYLEBENCH_PLAN=PLAN_FILE)
            PLAN.save(PLAN.reported)
            ALIVE = hold_workflow_lock()
            settle_markers(PLAN)
        # Now, and not only after the hours that a file was meant to spare.
        sys.stderr.writelines(f"{line}\n" for line in outputs.left_out(PLAN))
    else:
        # A Slurm job parses this again, perhaps days later, when the study's files have changed.
        PLAN_FILE = os.getenv("STYLEBENCH_PLAN")
        PLAN = Plan.load(Path(PLAN_FILE))
except StylebenchError as error:
    sys.exit(str(error))


def is_due(step_id):
    """A real start has set the markers right. A graph shows every step, as if none were made."""
    if step_id in PLAN.imported:
        return False
    if IS_DRY:
        return ONLY_DRAWS or not PLAN.is_finished(step_id)
    return not marker_of(step_id).exists()


def as_if_changed(would_change):
    """A dry run writes and removes no marker. As an input, its own new file has the same effect."""
    return [PLAN_FILE] if IS_DRY and would_change else []


STUDY = PLAN.study
STEPS = {step_id.partition("/")[2]: step for step_id, step in PLAN.steps.items()}
# A Slurm job needs its step's own rule, even if another job has finished the step meanwhile.
FINISHED = {
    name: step
    for name, step in STEPS.items()
    if workflow.is_main_process and not is_due(step.id) and not step.is_imported
}
EVALUATIONS, PRICES = evaluations_by_run(PLAN), Prices(PLAN)
WANTED = set(PLAN.steps if PLAN.wanted is None else PLAN.wanted)
LOCAL_GPUS, SLOTS = (0, 1) if IS_DRY else (len(visible_gpus()), slots_a_gpu())
workflow.register_resource("gpu_slots", LOCAL_GPUS * SLOTS)


def run_job(target):
    """The shell command that makes a step, a run's evaluations or a report."""
    # Snakemake would take a brace in a path for the start of a variable.
    runner = re.sub("[{}]", r"\g<0>\g<0>", shlex.join(job_command(PLAN_FILE)))
    command = f"{runner} {target} {{log:q}} --threads {{threads}}"
    return f"{command} --slurm" if workflow.remote_exec else command


def steps_of(wildcards):
    """What a job makes: one step, or several evaluations of one run."""
    if "members" in wildcards.keys():
        return members_of(EVALUATIONS[wildcards.name], wildcards.members)
    return [STEPS[wildcards.name]]


def made(role):
    """An input function for the steps that a job reads in that role, if it has any.

    A step's name covers its inputs, so their age says nothing, and a finished step needs none.
    """

    def inputs(wildcards):
        pairs = (p for step in steps_of(wildcards) if is_due(step.id) for p in step.inputs.items())
        sources = {step for name, step in pairs if name.rstrip("0123456789") == role}
        if IS_DRY and any(map(is_wrongly_marked, sources)):
            return markers(sources)  # an ancient file that exists would not pass its rerun on
        return [*ancient(markers(sources)), *if_wrongly_marked(steps_of(wildcards))]

    return inputs


def judge(wildcards):
    """The judge's file, for a due step that may refuse its decoder and is given no other."""
    (step,) = steps_of(wildcards)
    is_own = PLAN.steps[step.inputs.get("decoder", step.id)].kind == "decoder"
    is_needed = is_own and "judge" not in step.source_paths and is_due(step.id)
    return ancient([str(JUDGE)] if is_needed else [])


def markers(step_ids):
    """A step in a run file has none; the plan changes when such a file does."""
    stored = (step for step in sorted(step_ids) if step not in PLAN.imported)
    return [
        path
        for step in stored
        for path in as_if_changed(is_unmarked(step)) or [str(marker_of(step))]
    ]


def is_unmarked(step_id):
    return IS_DRY and not is_due(step_id) and not marker_of(step_id).exists()


def is_wrongly_marked(step_id):
    return is_due(step_id) and marker_of(step_id).exists()


def if_wrongly_marked(steps):
    return as_if_changed(IS_DRY and any(is_wrongly_marked(step.id) for step in steps))


def awaited(step_ids):
    """The markers that a report waits for. Under `only` or `partial` it does without the rest."""
    return markers(step for step in step_ids if step in WANTED or not is_due(step))


def measured(measures):
    return awaited(PLAN.steps_for(measures))


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def due_names(kind):
    """A constraint for the steps of that kind that its rule makes; finished.smk has the rest."""
    return one_of(
        name for name, step in STEPS.items() if step.kind == kind and name not in FINISHED
    )


def kinds_made_by(name):
    """The kinds of step behind the rule of that name."""
    if name == "evaluate":
        return set(KINDS)
    paths = (Path(output) for output in workflow.get_rule(name).output)
    return {path.parent.parent.name for path in paths if path.name == DONE}


@cache
def explain_forcing():
    asked = workflow.dag_settings
    named = {*asked.forcerun, *(asked.targets if asked.forcetargets else ())}
    kinds = {kind for name in named if workflow.is_rule(name) for kind in kinds_made_by(name)}
    files = set(map(Path, named))
    forced = [
        step.id
        for step in FINISHED.values()
        if asked.forceall or step.kind in kinds or marker_of(step.id) in files
    ]
    if forced:
        print(why_not_forced(forced), file=sys.stderr)


def no_inputs(wildcards):
    """A function, since Snakemake tells what is forced only after it has read the Snakefile."""
    explain_forcing()
    return []


@cache
def due_evaluations():
    """The job behind each due evaluation, given Snakemake's targets, --until and --omit-from."""
    asked, kinds = workflow.dag_settings, {name: kind for kind, (name, _) in KINDS.items()}
    names = (kinds.keys() & asked.until or kinds.keys()) - set(asked.omit_from)
    jobs = evaluation_jobs(PLAN, asked.targets, [kinds[name] for name in names], is_due)
    if not IS_DRY:
        for output in jobs.values():
            output.unlink(missing_ok=True)  # one that a killed workflow left
    return jobs


def job_that_evaluates(wildcards):
    step = STEPS[wildcards.name]
    # Snakemake would still run the job behind one that it omits.
    is_omitted = KINDS[step.kind][0] in workflow.dag_settings.omit_from
    return (
        []
        if is_omitted or step.id not in due_evaluations()
        else [ancient(due_evaluations()[step.id]), *if_wrongly_marked([step])]
    )


def on_slurm():
    # A dry run hides its executor. Snakemake sets `use_threads` for any that is not local.
    would_submit = workflow.dryrun and workflow.execution_settings.use_threads
    return workflow.non_local_exec or workflow.remote_exec or would_submit


def refuse_the_stock_slurm_executor():
    if workflow.is_main_process and workflow.executor_plugin.name == "slurm":
        sys.exit(WRONG_EXECUTOR)


def cpus(wildcards):
    return Request.of_all(steps_of(wildcards)).cpus


def seeds_before(wildcards):
    """How many of the study's seeds come before a job's; none for a step that all seeds share."""
    seed = STEPS[wildcards.name].seed
    return STUDY.seeds.index(seed) if seed in STUDY.seeds else 0


def first_seeds_first(wildcards):
    """A priority that gives every cell one seed before any has a second."""
    return len(STUDY.seeds) - seeds_before(wildcards)


def gpu_slots(wildcards):
    request = Request.of_all(steps_of(wildcards))
    gpus = 0 if on_slurm() else min(request.gpus, LOCAL_GPUS)
    return gpus if request.shares_gpu else gpus * SLOTS


def asked_of_slurm(resource):
    def value(wildcards, attempt):
        if not on_slurm():
            return 0 if resource == "mem_mb" else None  # that one must be a number
        refuse_the_stock_slurm_executor()  # here too, since --no-hooks skips `onstart`
        steps = steps_of(wildcards)
        request, minutes = Request.of_all(steps), minutes_for(steps, PRICES)
        asks_slurm = not workflow.dryrun  # which may be made far from the cluster
        return resources_for(request, minutes, SITE, attempt, asks_slurm)[resource] or None

    return value


def slurm_request(wildcards, resources):
    return request_text(resources) if on_slurm() else ""


def run_title(wildcards):
    return title_of(PLAN, STEPS[wildcards.name]).removeprefix("train ")


# One line for each job, in place of its lists of files; and a second if it goes to Slurm.
STEP_MESSAGE = "{rule}: {wildcards.name}"
HEAVY_MESSAGE = "{rule}: {wildcards.name}{params.request}"
RUN_MESSAGE = "{rule}: {params.run}, as {wildcards.name}{params.request}"
# The resources of a job that goes to Slurm, or that takes its turn on this machine's GPUs.
HEAVY = {
    "gpu_slots": gpu_slots,
    # A first seed may become ready, as when the decoder ends, after later ones are in Slurm's queue.
    "nice": lambda wildcards: 1000 * seeds_before(wildcards),
    **{name: asked_of_slurm(name) for name in RESOURCES},
}
PLANNED = as_if_changed(IS_DRY and reports_are_stale(PLAN)) or PLAN.reported
FIRST = len(STUDY.seeds) + 1
LOGS = PLAN.reported.parent / "logs"
RUNS = awaited({step for run in PLAN.runs for name in run.steps for step in PLAN.reads(run, name)})
METRICS, README, PAGE = outputs.metrics(PLAN), outputs.readme(PLAN), outputs.page(PLAN)
TRACKED = uri.receipt_of(STUDY.name)
NOT_READY = {path for path, of in outputs.drawn_from(PLAN).items() if awaited(of) != markers(of)}
RESULTS = [p for p in outputs.results(PLAN) + outputs.style_files(PLAN) if p not in NOT_READY]
EVERYTHING = [*RUNS, *METRICS, *RESULTS, README, PAGE, TRACKED]
if STUDY.main and STUDY.only and not awaited(run.train for run in PLAN.runs):
    # The standard tables need a run, and so does all that shows them.
    EVERYTHING = [path for path in outputs.drawn_from(PLAN) if path not in NOT_READY]
