"""Browse this folder's runs in MLflow, with its telemetry off."""

import os
import sys
from argparse import ArgumentParser, Namespace

from stylebench.errors import StylebenchError
from stylebench.tracking.uri import DATABASE, is_damaged


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=5000)


def run(arguments: Namespace) -> None:
    if not DATABASE.is_file():
        raise StylebenchError(f"There is no {DATABASE} here. Run a study first.")
    if is_damaged():
        raise StylebenchError(f"{DATABASE} is damaged. `stylebench track` rebuilds it.")
    options = [f"--backend-store-uri=sqlite:///{DATABASE}", f"--port={arguments.port}"]
    # Its runners of background jobs are eight more processes, which browsing has no use for.
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ}
    environment["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "ui", *options], environment)
