"""Syncs to MLflow while a workflow runs: `python -m stylebench.tracking PLAN`.

It ends when its input is closed, as happens however the workflow ends.
"""

import logging
import select
import signal
import sys
from pathlib import Path


def has_ended(seconds: float) -> bool:
    return bool(select.select([sys.stdin], [], [], seconds)[0])


if __name__ == "__main__":
    # Being interrupted while it creates the database would leave that broken.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.basicConfig(format="    track: %(message)s")
    # A workflow that is over this soon has trained nothing, and need not wait for the imports.
    if not has_ended(5):
        from stylebench.plan.plan import Plan
        from stylebench.tracking.sync import watch

        plan = Plan.load(Path(sys.argv[1]))
        watch(lambda: [plan], has_ended)
