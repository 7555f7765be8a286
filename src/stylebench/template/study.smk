# The rules come from the installed stylebench, so they stay in step with it. Add your own below.
from stylebench import WORKFLOW

# What runs without --configfile.
DEFAULT_STUDY = "config/study.yaml"


include: WORKFLOW


rule study:
    """What runs by default. Add the outputs of your own rules here."""
    input:
        rules.all.input,
    message:
        "{rule}"
