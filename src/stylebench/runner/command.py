"""The command line that starts a job."""

import os
import sys
from pathlib import Path

from stylebench.runner import KEEP_MEMORY


def job_command(plan_file: str | Path) -> list[str]:
    """Returns the words before the job's target and options, which `__main__.py` describes."""
    variables = (f"{name}={os.environ.get(name, value)}" for name, value in KEEP_MEMORY.items())
    return ["/usr/bin/env", *variables, sys.executable, "-m", "stylebench.runner", str(plan_file)]
