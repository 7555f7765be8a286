# The rules of all other steps are this one with another output.
rule prepare_data:
    input:
        step_inputs,
    output:
        step_output("data"),
    log:
        STORE / "{kind}" / "{name}" / "log.txt",
    threads: THREADS
    params:
        target=step_id,
    message:
        "{rule}: {wildcards.name}"
    shell:
        JOB
