# Small steps run where Snakemake does, since compute nodes often can't download.
localrules:
    prepare_data,


# The rules of all other small steps are this one with another output. A step declares no log, since
# Snakemake would delete that before each attempt.
rule prepare_data:
    input:
        step_inputs,
    output:
        step_output("data"),
    threads: STUDY.threads
    params:
        target=step_id,
    message:
        "{rule}: {wildcards.name}"
    shell:
        JOB


# The rules of all other heavy steps are this one with another output.
rule pack_images:
    input:
        step_inputs,
    output:
        step_output("packed"),
    threads: lambda wildcards: request_of(wildcards).cpus
    resources:
        gpu_slots=gpu_slots,
        gpu=asked_of_slurm("gpu"),
        cpus_per_task=asked_of_slurm("cpus_per_task"),
        mem_mb=asked_of_slurm("mem_mb"),
        runtime=asked_of_slurm("runtime"),
        constraint=asked_of_slurm("constraint"),
        nodes=asked_of_slurm("nodes"),
        slurm_partition=asked_of_slurm("slurm_partition"),
        slurm_account=asked_of_slurm("slurm_account"),
    params:
        target=step_id,
    message:
        "{rule}: {wildcards.name}"
    shell:
        JOB


use rule pack_images as read_folder with:
    output:
        step_output("folder"),
