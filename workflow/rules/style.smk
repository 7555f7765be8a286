# The style network goes first: half of a study waits for it, and missing weights should fail early.


rule fetch_judge:
    """Download the network that checks decoders, since compute nodes may have no internet."""
    output:
        str(JUDGE),
    log:
        str(LOGS / "judge.log"),
    priority: FIRST
    localrule: True
    params:
        python=sys.executable,
        plan=PLAN_FILE,
    message:
        "{rule}"
    shell:
        "{params.python:q} -m stylebench.runner.judge {params.plan:q} {log:q}"


rule normalise_encoder:
    """Rescale a pretrained VGG to mean activations of 1 on the training images."""
    input:
        data=made("data"),
    output:
        "results/_store/encoder/{name}/done",
    log:
        "results/_store/encoder/{name}/job.log",
    wildcard_constraints:
        name=due_names("encoder"),
    priority: FIRST
    localrule: True
    threads: STUDY.threads
    message:
        STEP_MESSAGE
    shell:
        run_job("encoder/{wildcards.name}")


rule pretrain_decoder:
    """Train the decoder to invert the encoder's AdaIN features."""
    input:
        data=made("data"),
        encoder=made("encoder"),
        judge=judge,
    output:
        "results/_store/decoder/{name}/done",
    log:
        "results/_store/decoder/{name}/job.log",
    wildcard_constraints:
        name=due_names("decoder"),
    priority: FIRST
    threads: cpus
    resources:
        **HEAVY,
    params:
        request=slurm_request,
    message:
        HEAVY_MESSAGE
    shell:
        run_job("decoder/{wildcards.name}")


rule convert_adain:
    """Take the encoder or the decoder from the published AdaIN files."""
    input:
        encoder=made("encoder"),
    output:
        "results/_store/adain/{name}/done",
    log:
        "results/_store/adain/{name}/job.log",
    wildcard_constraints:
        name=due_names("adain"),
    priority: FIRST
    localrule: True
    threads: STUDY.threads
    message:
        STEP_MESSAGE
    shell:
        run_job("adain/{wildcards.name}")


rule import_stylizer:
    """Take the encoder or the decoder from the file in style.weights."""
    output:
        "results/_store/imported/{name}/done",
    log:
        "results/_store/imported/{name}/job.log",
    wildcard_constraints:
        name=due_names("imported"),
    priority: FIRST
    localrule: True
    threads: STUDY.threads
    message:
        STEP_MESSAGE
    shell:
        run_job("imported/{wildcards.name}")


rule assemble_stylizer:
    """Join encoder and decoder at an experiment's resolution, and judge them on its images."""
    input:
        data=made("data"),
        encoder=made("encoder"),
        decoder=made("decoder"),
        judge=judge,
    output:
        "results/_store/stylizer/{name}/done",
    log:
        "results/_store/stylizer/{name}/job.log",
    wildcard_constraints:
        name=due_names("stylizer"),
    priority: FIRST
    threads: cpus
    resources:
        **HEAVY,
    params:
        request=slurm_request,
    message:
        HEAVY_MESSAGE
    shell:
        run_job("stylizer/{wildcards.name}")


rule distil_stylizer:
    """Train a small network to imitate the exact stylizer."""
    input:
        data=made("data"),
        teacher=made("teacher"),
    output:
        "results/_store/student/{name}/done",
    log:
        "results/_store/student/{name}/job.log",
    wildcard_constraints:
        name=due_names("student"),
    priority: FIRST
    threads: cpus
    resources:
        **HEAVY,
    params:
        request=slurm_request,
    message:
        HEAVY_MESSAGE
    shell:
        run_job("student/{wildcards.name}")


rule class_distances:
    """Compute each class's style statistics, and the distances between classes."""
    input:
        data=made("data"),
        encoder=made("encoder"),
    output:
        "results/_store/distances/{name}/done",
    log:
        "results/_store/distances/{name}/job.log",
    wildcard_constraints:
        name=due_names("distances"),
    priority: first_seeds_first
    threads: cpus
    resources:
        **HEAVY,
    params:
        request=slurm_request,
    message:
        HEAVY_MESSAGE
    shell:
        run_job("distances/{wildcards.name}")


rule training_losses:
    """Store each training image's loss under the baseline, to choose styles by."""
    input:
        data=made("data"),
        train=made("train"),
    output:
        "results/_store/losses/{name}/done",
    log:
        "results/_store/losses/{name}/job.log",
    wildcard_constraints:
        name=due_names("losses"),
    priority: first_seeds_first
    threads: cpus
    resources:
        **HEAVY,
    params:
        request=slurm_request,
    message:
        HEAVY_MESSAGE
    shell:
        run_job("losses/{wildcards.name}")


rule choose_bank:
    """Choose the images that lend their styles, for one seed."""
    input:
        data=made("data"),
        losses=made("losses"),
    output:
        "results/_store/bank/{name}/done",
    log:
        "results/_store/bank/{name}/job.log",
    wildcard_constraints:
        name=due_names("bank"),
    priority: first_seeds_first
    localrule: True
    threads: STUDY.threads
    message:
        STEP_MESSAGE
    shell:
        run_job("bank/{wildcards.name}")
