"""Downloads the decoder's judge into the store. Its one argument is the log's file."""

import sys
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.runner.logs import log_failure, logging_to
from stylebench.store.judge import stored_judge

if __name__ == "__main__":
    with logging_to(Path(sys.argv[1]), "judge"):
        try:
            stored_judge()
        except StylebenchError as error:
            log_failure(error)
            sys.exit(1)
