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
    priority: first_seeds_first
    threads: cpus
    resources:
        **HEAVY,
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
    shell:
        run_job("{params.steps}")


# One for each kind in stylebench/spec/evaluations.py, to ask for or to leave out by name.
for kind, (name, declaration) in KINDS.items():

    rule:
        name:
            name
        input:
            job_that_evaluates,
        output:
            f"results/_store/{kind}/{{name}}/done",
        log:
            f"results/_store/{kind}/{{name}}/job.log",
        localrule: True
        shell:
            "echo {wildcards.name} > {output} 2> {log}"

    workflow.get_rule(name).docstring = declaration.__doc__
