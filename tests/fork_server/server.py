"""Forks the tests' commands and jobs from one process that has imported their libraries.

Those imports take most of a tiny job's time. The server imports nothing of stylebench, so each job
loads the package from its own path. Jobs ask through `sitecustomize.py`. The argument is a
listening socket; the server ends when its input closes.
"""

import gc
import json
import os
import runpy
import signal
import socket
import sys
from importlib import import_module, reload
from select import select

LIBRARIES = (
    *("torch._dynamo", "torchvision", "timm", "torchattacks", "sklearn.datasets", "pydantic.main"),
    *("pandas", "scipy.stats", "seaborn", "matplotlib.backends.backend_agg", "snakemake.cli"),
    *("mlflow", "mlflow.store.tracking.sqlalchemy_store"),
)


def next_job(listener):
    """Returns only in a forked process, with the connection to the job that it stands in for."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select([listener, sys.stdin], [], [])[0]:
        connection, _ = listener.accept()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            listener.close()
            return connection
        connection.close()
    os._exit(0)


def report_on(job, connection):
    """Sends the job's status when it ends, and ends it if the process that asked is gone."""
    if connection in select([connection, os.pidfd_open(job)], [], [])[0]:
        os.kill(job, signal.SIGKILL)
        os._exit(0)
    connection.sendall(str(os.waitstatus_to_exitcode(os.waitpid(job, 0)[1])).encode())
    os._exit(0)


def run(request, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["folder"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["environment"])
    reload(sys.modules["huggingface_hub.constants"])  # which holds the `HF_` variables
    sys.path[:], sys.argv[1:] = [request["folder"], *request["path"]], request["arguments"]
    runpy.run_module(request["module"], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # which is read as MLflow is imported
    for library in LIBRARIES:
        import_module(library)
    gc.freeze()
    connection = next_job(socket.socket(fileno=int(sys.argv[1])))
    _, streams, *_ = socket.recv_fds(connection, 1, 3)
    request = json.loads(connection.makefile().readline())
    if job := os.fork():
        report_on(job, connection)
    connection.close()
    run(request, streams)
