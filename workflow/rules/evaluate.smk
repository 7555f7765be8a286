from functools import cache

KINDS = {
    "evaluate_clean": "clean",
    "evaluate_fgsm": "fgsm",
    "evaluate_pgd": "pgd",
    "evaluate_fusion": "fusion",
    "evaluate_tta": "tta",
    "time_inference": "timing",
}


localrules:
    evaluate_clean,
    evaluate_fgsm,
    evaluate_pgd,
    evaluate_fusion,
    evaluate_tta,
    time_inference,


def evaluation_inputs(wildcards):
    sources = {source for step in steps_of(wildcards) for source in step.inputs.values()}
    return [ancient(marker_of(source)) for source in sorted(sources)]


@cache
def due_evaluations():
    """Snakemake knows its targets only once it has read the rules."""
    asked = workflow.dag_settings
    names = (KINDS.keys() & asked.until or KINDS.keys()) - set(asked.omit_from)
    return evaluation_jobs(PLAN, asked.targets, [KINDS[name] for name in names])


def job_that_makes(wildcards):
    # Snakemake would still run the job behind a rule that it omits.
    if wildcards.kind in map(KINDS.get, workflow.dag_settings.omit_from):
        return []
    job = due_evaluations().get(step_id(wildcards))
    return [ancient(job)] if job else []


use rule pack_images as stylise_test_images with:
    output:
        step_output("stylised"),


# One job makes all of a run's evaluations that are due.
use rule pack_images as evaluate with:
    input:
        evaluation_inputs,
    output:
        temp(touch(JOBS / "{name}" / "{members}")),
    params:
        target=lambda wildcards: ",".join(step.id for step in steps_of(wildcards)),


# This rule and those after it stand for one evaluation each, which that job has made.
rule evaluate_clean:
    input:
        job_that_makes,
    output:
        step_output("clean"),
    params:
        target=step_id,
    message:
        "{rule}: {wildcards.name}"
    shell:
        "echo {params.target:q} > {output:q}"


use rule evaluate_clean as evaluate_fgsm with:
    output:
        step_output("fgsm"),


use rule evaluate_clean as evaluate_pgd with:
    output:
        step_output("pgd"),


use rule evaluate_clean as evaluate_fusion with:
    output:
        step_output("fusion"),


use rule evaluate_clean as evaluate_tta with:
    output:
        step_output("tta"),


use rule evaluate_clean as time_inference with:
    output:
        step_output("timing"),
