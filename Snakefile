# A study file becomes a plan of steps, and each step becomes a job. See docs/workflow.md.

from pathlib import Path

# A `configfile:` line would also be merged under the user's own study, so it needs the condition.
if not workflow.overwrite_configfiles:

    configfile: Path(workflow.basedir, "config", "demo.yaml")


include: "workflow/rules/common.smk"


rule all:
    input:
        METRICS,
        TABLES,
        FIGURES,
        SAMPLES,
        TRACKED,


include: "workflow/rules/data.smk"
include: "workflow/rules/style.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/report.smk"


onsuccess:
    print(closing_words(PLAN, planned=CURRENT_PLAN.stat().st_mtime))


onerror:
    print(failure_report(LOGS, since=STARTED), file=sys.stderr)
