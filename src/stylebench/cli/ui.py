"""Browse a study's runs in MLflow, with its telemetry off."""

import os
import socket
import sys
import time
import webbrowser
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.tracking.uri import DATABASE, experiment_ids, is_damaged

HOST = "127.0.0.1"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", nargs="?", help="its name; by default the one with the latest run")
    parser.add_argument("--port", type=int, default=5000)


def run(arguments: Namespace) -> None:
    if not DATABASE.is_file():
        raise StylebenchError(f"There is no {DATABASE} here. Run a study first.")
    if is_damaged():
        raise StylebenchError(f"{DATABASE} is damaged. `stylebench track` rebuilds it.")
    ids = experiment_ids()
    name = Path(arguments.study).name if arguments.study else next(iter(ids), "")
    if arguments.study and name not in ids:
        raise StylebenchError(f"MLflow has no study `{name}` here; it has {', '.join(ids)}.")
    if _answers(arguments.port):
        raise StylebenchError(f"Port {arguments.port} is taken. Choose another with --port.")
    page = f"http://{HOST}:{arguments.port}/" + (f"#/experiments/{ids[name]}/runs" if ids else "")
    # This process becomes the server, so that Ctrl-C and a kill reach that.
    server = os.getpid()
    if not os.fork():
        with suppress(KeyboardInterrupt):
            _show_when_served(page, arguments.port, server)
        os._exit(0)
    options = [f"--backend-store-uri=sqlite:///{DATABASE}", f"--port={arguments.port}"]
    # Its runners of background jobs are eight more processes, and its workers four, which
    # browsing has no use for.
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ}
    environment["MLFLOW_DISABLE_TELEMETRY"] = "true"
    command = [sys.executable, "-m", "mlflow", "ui", "--workers=1", *options]
    os.execve(sys.executable, command, environment)


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex((HOST, port))


def _show_when_served(page: str, port: int, server: int) -> None:
    while not _answers(port):
        if os.getppid() != server:
            return
        time.sleep(0.2)
    print(f"\nThe runs are at {page}", flush=True)
    # Without a display, a text browser would take over the terminal.
    if {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
        webbrowser.open(page)
