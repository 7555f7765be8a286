# Small steps are local rules, since compute nodes often can't download.


rule prepare_data:
    """Read a public image set into 8-bit tensors, and download it first if need be."""
    output:
        "results/_store/data/{name}/done",
    log:
        "results/_store/data/{name}/job.log",
    wildcard_constraints:
        name=due_names("data"),
    localrule: True
    threads: STUDY.threads
    message:
        STEP_MESSAGE
    shell:
        run_job("data/{wildcards.name}")


rule pack_images:
    """Resize ImageNet's class folders once, into files that training streams."""
    output:
        "results/_store/packed/{name}/done",
    log:
        "results/_store/packed/{name}/job.log",
    wildcard_constraints:
        name=due_names("packed"),
    threads: cpus
    resources:
        **HEAVY,
    params:
        request=slurm_request,
    message:
        HEAVY_MESSAGE
    shell:
        run_job("packed/{wildcards.name}")


rule corrupt_test_images:
    """Put the test images through the common corruptions once, for all runs."""
    input:
        data=made("data"),
    output:
        "results/_store/corrupted/{name}/done",
    log:
        "results/_store/corrupted/{name}/job.log",
    wildcard_constraints:
        name=due_names("corrupted"),
    threads: cpus
    resources:
        **HEAVY,
    params:
        request=slurm_request,
    message:
        HEAVY_MESSAGE
    shell:
        run_job("corrupted/{wildcards.name}")


rule read_folder:
    """Read a folder of the user's images as squares, and list those that are left out."""
    output:
        "results/_store/folder/{name}/done",
    log:
        "results/_store/folder/{name}/job.log",
    wildcard_constraints:
        name=due_names("folder"),
    threads: cpus
    resources:
        **HEAVY,
    params:
        request=slurm_request,
    message:
        HEAVY_MESSAGE
    shell:
        run_job("folder/{wildcards.name}")
