# The rules come from the installed stylebench, so they stay in step with it. Add your own below.
from stylebench import WORKFLOW

# What runs without --configfile.
DEFAULT_STUDY = "config/study.yaml"


include: WORKFLOW


rule study:
    input:
        rules.all.input,
    message:
        "{rule}"
