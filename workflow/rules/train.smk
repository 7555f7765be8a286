rule fetch_pretrained:
    """Download the weights to fine-tune, since compute nodes may have no internet."""
    output:
        "results/_store/pretrained/{name}/done",
    log:
        "results/_store/pretrained/{name}/job.log",
    wildcard_constraints:
        name=due_names("pretrained"),
    priority: FIRST
    localrule: True
    message:
        STEP_MESSAGE
    shell:
        run_job("pretrained/{wildcards.name}")


rule hold_out_validation:
    """Set apart the images on which a grid's trials are scored."""
    input:
        data=made("data"),
    output:
        "results/_store/validation/{name}/done",
    log:
        "results/_store/validation/{name}/job.log",
    wildcard_constraints:
        name=due_names("validation"),
    priority: FIRST
    threads: cpus
    resources:
        **HEAVY,
    params:
        request=slurm_request,
    message:
        HEAVY_MESSAGE
    shell:
        run_job("validation/{wildcards.name}")


rule choose_settings:
    """Score a grid's trials on the validation images, and choose the best."""
    input:
        data=made("data"),
        trials=made("trial"),
    output:
        "results/_store/choice/{name}/done",
    log:
        "results/_store/choice/{name}/job.log",
    wildcard_constraints:
        name=due_names("choice"),
    priority: FIRST
    threads: cpus
    resources:
        **HEAVY,
    params:
        request=slurm_request,
    message:
        HEAVY_MESSAGE
    shell:
        run_job("choice/{wildcards.name}")


rule train:
    """Train one method with one seed. Keep the last and the best epoch's weights, and the curves."""
    input:
        data=made("data"),
        pretrained=made("pretrained"),
        stylizer=made("stylizer"),
        bank=made("bank"),
        distances=made("distances"),
        choice=made("choice"),
    output:
        "results/_store/train/{name}/done",
    log:
        "results/_store/train/{name}/job.log",
    wildcard_constraints:
        name=due_names("train"),
    priority: first_seeds_first
    threads: cpus
    resources:
        **HEAVY,
    params:
        run=run_title,
        request=slurm_request,
    message:
        RUN_MESSAGE
    shell:
        run_job("train/{wildcards.name}")
