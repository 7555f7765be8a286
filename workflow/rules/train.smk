rule train:
    """Train one method with one seed. Keep the last and the best epoch's weights, and the curves."""
    input:
        data=made("data"),
        stylizer=made("stylizer"),
        bank=made("bank"),
        distances=made("distances"),
    output:
        "results/_store/train/{name}/done",
    log:
        "results/_store/train/{name}/job.log",
    priority: first_seeds_first
    threads: cpus
    resources:
        **HEAVY,
    shell:
        run_job("train/{wildcards.name}")
