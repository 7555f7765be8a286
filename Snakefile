# A study file becomes a plan of steps, and each step becomes a job. See docs/workflow.md.


include: "workflow/rules/common.smk"


rule all:
    input:
        RUNS,
        METRICS,
        RESULTS,
        README,
        PAGE,
        TRACKED,
    message:
        "{rule}"


include: "workflow/rules/data.smk"
include: "workflow/rules/style.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/hooks.smk"
