"""Downloads the decoder's judge into the store. Its arguments are a plan and a log file."""

import sys
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.plan.downloads import find_weights
from stylebench.plan.plan import Plan
from stylebench.runner.logs import log_failure, logging_to
from stylebench.store.judge import JUDGE_REPOSITORY, stored_judge

if __name__ == "__main__":
    with logging_to(Path(sys.argv[2]), "judge"):
        try:
            data_dir = Plan.load(Path(sys.argv[1])).study.data_dir
            stored_judge(find_weights(JUDGE_REPOSITORY, data_dir))
        except StylebenchError as error:
            log_failure(error)
            sys.exit(1)
