rule stylise_test_images:
    """Stylise the test images once, for all runs that share a bank."""
    input:
        data=made("data"),
        stylizer=made("stylizer"),
        bank=made("bank"),
    output:
        "results/_store/stylised/{name}/done",
    log:
        "results/_store/stylised/{name}/job.log",
    wildcard_constraints:
        name=due_names("stylised"),
    priority: first_seeds_first
    threads: cpus
    resources:
        **HEAVY,
    params:
        request=slurm_request,
    message:
        HEAVY_MESSAGE
    shell:
        run_job("stylised/{wildcards.name}")


rule evaluate:
    """Make all of a run's due evaluations in one process. Each is a step with a rule below."""
    input:
        data=made("data"),
        weights=made("train"),
        stylised=made("stylised"),
        corrupted=made("corrupted"),
        cue_conflict=made("cue_conflict"),
        stylizer=made("stylizer"),
        bank=made("bank"),
    output:
        temp(touch("results/_store/evaluations/{name}/{members}")),
    log:
        "results/_store/train/{name}/evaluate-{members}.log",
    priority: first_seeds_first
    threads: cpus
    resources:
        **HEAVY,
    params:
        steps=lambda wildcards: ",".join(step.id for step in steps_of(wildcards)),
        run=run_title,
        request=slurm_request,
    message:
        RUN_MESSAGE
    shell:
        run_job("{params.steps}")


# One for each kind in stylebench/spec/evaluations.py, to ask for or to leave out by name.
for kind, (name, _) in KINDS.items():

    rule:
        """One kind of evaluation of one run, which the rule `evaluate` makes."""
        name:
            name
        input:
            job_that_evaluates,
        output:
            f"results/_store/{kind}/{{name}}/done",
        log:
            f"results/_store/{kind}/{{name}}/job.log",
        wildcard_constraints:
            name=due_names(kind),
        localrule: True
        message:
            STEP_MESSAGE
        shell:
            "echo {wildcards.name} > {output} 2> {log}"
