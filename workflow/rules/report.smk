import re

LOGS = PLAN.reported.parent / "logs"


localrules:
    metrics,
    table,
    figure,
    cells,
    readme,
    page,
    track,


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


rule metrics:
    input:
        RUNS,
    output:
        METRICS,
    log:
        LOGS / "metrics.log",
    params:
        target="metrics",
    message:
        "{rule}"
    shell:
        JOB


use rule metrics as table with:
    input:
        lambda wildcards: awaited(PLAN.steps_for(STUDY.tables[wildcards.name].measures())),
    output:
        outputs.table(PLAN, "{name}"),
    log:
        LOGS / "table {name}.log",
    wildcard_constraints:
        name=one_of(STUDY.tables),
    params:
        target=lambda wildcards: f"table/{wildcards.name}",
    message:
        "{rule}: {wildcards.name}"


use rule metrics as figure with:
    input:
        lambda wildcards: [PLAN.reported, *map(marker_of, PLAN.figures[wildcards.name].steps)],
    output:
        outputs.figure(PLAN, "{name}"),
    log:
        LOGS / "figure {name}.log",
    wildcard_constraints:
        name=one_of(PLAN.figures),
    params:
        target=lambda wildcards: f"figure/{wildcards.name}",
    message:
        "{rule}: {wildcards.name}"


use rule metrics as cells with:
    input:
        awaited(PLAN.steps_for(measure for _, measure in STUDY.measures())),
    output:
        outputs.cells(PLAN),
    log:
        LOGS / "cells.log",
    params:
        target="cells",


use rule metrics as readme with:
    input:
        PLAN.reported,
        METRICS,
        RESULTS,
    output:
        README,
    log:
        LOGS / "readme.log",
    params:
        target="readme",


use rule metrics as page with:
    input:
        PLAN.reported,
        METRICS,
        RESULTS,
    output:
        PAGE,
    log:
        LOGS / "page.log",
    params:
        target="page",


use rule metrics as track with:
    input:
        README,
        PAGE,
    output:
        TRACKED,
    log:
        LOGS / "track.log",
    params:
        target="track",


if STUDY.main:

    localrules:
        tables,
        charts,
        samples,
        style_files,

    use rule metrics as tables with:
        input:
            PLAN.reported,
            METRICS,
        output:
            outputs.standard_tables(PLAN),
        log:
            LOGS / "tables.log",
        params:
            target="tables",

    use rule metrics as charts with:
        input:
            PLAN.reported,
            METRICS,
        output:
            outputs.charts(PLAN),
        log:
            LOGS / "charts.log",
        params:
            target="charts",

    use rule metrics as samples with:
        input:
            PLAN.reported,
            [marker_of(step) for step in PLAN.samples.steps],
        output:
            outputs.samples(PLAN),
        log:
            LOGS / "samples.log",
        params:
            target="samples",

    use rule metrics as style_files with:
        input:
            PLAN.reported,
            [marker_of(PLAN.samples.named[path.stem]) for path in outputs.style_files(PLAN)],
        output:
            outputs.style_files(PLAN),
        log:
            LOGS / "style_files.log",
        params:
            target="style_files",
