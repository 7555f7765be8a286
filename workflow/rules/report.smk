rule metrics:
    input:
        CURRENT_PLAN,
        [record_of(step) for step in PLAN.steps],
    output:
        METRICS,
    log:
        STUDY_FOLDER / "metrics.log",
    params:
        target="metrics",
    message:
        "{rule}"
    shell:
        JOB


use rule metrics as tables with:
    input:
        CURRENT_PLAN,
        METRICS,
    output:
        TABLES,
    log:
        STUDY_FOLDER / "tables.log",
    params:
        target="tables",


use rule metrics as figures with:
    input:
        CURRENT_PLAN,
        METRICS,
    output:
        FIGURES,
    log:
        STUDY_FOLDER / "figures.log",
    params:
        target="figures",


use rule metrics as samples with:
    input:
        CURRENT_PLAN,
        [record_of(step) for step in PLAN.shared.values()],
    output:
        SAMPLES,
    log:
        STUDY_FOLDER / "samples.log",
    params:
        target="samples",


use rule metrics as track with:
    input:
        CURRENT_PLAN,
        METRICS,
    output:
        touch(TRACKED),
    log:
        STUDY_FOLDER / "track.log",
    params:
        target="track",
