# Reports have fixed names. They are due when a run is newer, or when the plan has changed.


rule metrics:
    """Score every finished run into tidy CSV files."""
    input:
        plan=PLANNED,
        runs=RUNS,
    output:
        METRICS,
    log:
        LOGS / "metrics.log",
    localrule: True
    message:
        "{rule}"
    shell:
        run_job("metrics")


rule table:
    """Write one declared table as CSV, Markdown and LaTeX."""
    input:
        plan=PLANNED,
        runs=lambda wildcards: measured(STUDY.tables[wildcards.name].measures()),
    output:
        outputs.table(PLAN, "{name}"),
    log:
        LOGS / "table {name}.log",
    wildcard_constraints:
        name=one_of(STUDY.tables),
    localrule: True
    message:
        "{rule}: {wildcards.name}"
    shell:
        run_job("table/{wildcards.name:q}")


rule figure:
    """Draw one declared figure."""
    input:
        plan=PLANNED,
        steps=lambda wildcards: markers(PLAN.figures[wildcards.name].steps),
    output:
        outputs.figure(PLAN, "{name}"),
    log:
        LOGS / "figure {name}.log",
    wildcard_constraints:
        name=one_of(PLAN.figures),
    localrule: True
    message:
        "{rule}: {wildcards.name}"
    shell:
        run_job("figure/{wildcards.name:q}")


rule vector_figure:
    """Draw any figure as PDF or SVG, without its title and caption."""
    input:
        outputs.figure(PLAN, "{name}"),
    output:
        outputs.figure(PLAN, "{name}", "{form}"),
    log:
        LOGS / "figure {name}.{form}.log",
    wildcard_constraints:
        name=one_of(outputs.figures(PLAN)),
        form=one_of(outputs.VECTORS),
    localrule: True
    message:
        "{rule}: {wildcards.name}"
    shell:
        run_job("vector_figure/{wildcards.name:q}.{wildcards.form}")


rule cells:
    """List every declared cell beside its published number, and judge the claims."""
    input:
        plan=PLANNED,
        runs=measured(measure for _, measure in STUDY.measures()),
    output:
        outputs.cells(PLAN),
    log:
        LOGS / "cells.log",
    localrule: True
    message:
        "{rule}"
    shell:
        run_job("cells")


if PLAN.standard:

    rule tables:
        """Write the standard tables."""
        input:
            plan=PLANNED,
            metrics=METRICS,
        output:
            outputs.standard_tables(PLAN),
        log:
            LOGS / "tables.log",
        localrule: True
        message:
            "{rule}"
        shell:
            run_job("tables")

    rule charts:
        """Draw the standard charts."""
        input:
            plan=PLANNED,
            metrics=METRICS,
        output:
            outputs.charts(PLAN),
        log:
            LOGS / "charts.log",
        localrule: True
        message:
            "{rule}"
        shell:
            run_job("charts")


for number, (experiment, inputs) in enumerate(PLAN.sampled.items(), 1):

    rule:
        """Draw the data, each method's augmentation, and the stylizer's work."""
        name:
            "samples" if STUDY.main else f"samples_{number}"
        input:
            plan=PLANNED,
            steps=markers(inputs.steps),
        output:
            outputs.samples(PLAN, experiment),
        log:
            LOGS / f"{STUDY.name_of(experiment, 'samples')}.log",
        localrule: True
        params:
            # The shell command is worked out only after this loop has ended.
            experiment=lambda wildcards, name=experiment: name,
        message:
            "{rule}"
        shell:
            run_job("samples/{params.experiment:q}")


if outputs.style_files(PLAN):

    rule style_files:
        """Copy out the stylizer, a bank and the class distances, for stylebench.nn."""
        input:
            plan=PLANNED,
            steps=markers(PLAN.samples.named[path.stem] for path in outputs.style_files(PLAN)),
        output:
            outputs.style_files(PLAN),
        log:
            LOGS / "style_files.log",
        localrule: True
        message:
            "{rule}"
        shell:
            run_job("style_files")


rule readme:
    """Write the index of the study's results."""
    input:
        plan=PLANNED,
        metrics=METRICS,
        results=RESULTS,
    output:
        README,
    log:
        LOGS / "readme.log",
    localrule: True
    message:
        "{rule}"
    shell:
        run_job("readme")


rule page:
    """Write report.html: the answer, claims, tables and figures in one file."""
    input:
        plan=PLANNED,
        metrics=METRICS,
        results=RESULTS,
    output:
        PAGE,
    log:
        LOGS / "page.log",
    localrule: True
    message:
        "{rule}"
    shell:
        run_job("page")


rule track:
    """Copy the runs, tables and figures to MLflow."""
    input:
        README,
        PAGE,
        as_if_changed(IS_DRY and not uri.is_synced(STUDY.name)),
    output:
        TRACKED,
    log:
        LOGS / "track.log",
    localrule: True
    message:
        "{rule}"
    shell:
        run_job("track")
