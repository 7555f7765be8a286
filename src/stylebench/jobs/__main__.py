"""What every rule calls: `python -m stylebench.jobs PLAN TARGET [LOG]`."""

import gc
import sys

from stylebench.jobs import warm

# Sweeping the objects of torch's import, as they are made and again at exit, takes half of a short
# job's time. So the collector runs seldom, and not at exit.
gc.set_threshold(200_000)
job = None

if sys.argv[1:2] == [warm.SERVE]:
    job = warm.serve(int(sys.argv[2]))
    gc.freeze()
elif (elsewhere := warm.hand_over()) is not None:
    sys.exit(elsewhere)

from stylebench.jobs.main import main  # noqa: E402

status = main()
if job:
    warm.finish(job, status)
gc.freeze()
sys.exit(status)
