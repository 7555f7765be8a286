# A study file becomes a plan of steps, and each step becomes a job. See docs/reference/commands.md.


include: "workflow/rules/common.smk"


rule all:
    """Every run, table and figure of the study, its report, and their copy in MLflow."""
    input:
        EVERYTHING,
    message:
        "{rule}"


include: "workflow/rules/data.smk"
include: "workflow/rules/style.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/finished.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/hooks.smk"
