"""What every rule calls: `python -m stylebench.jobs PLAN TARGET [LOG]`."""

import gc
import sys

# Sweeping the objects of torch's import, as they are made and again at exit, takes half of a short
# job's time. So the collector runs seldom, and not at exit.
gc.set_threshold(200_000)

from stylebench.jobs.main import main  # noqa: E402

status = main()
gc.freeze()
sys.exit(status)
