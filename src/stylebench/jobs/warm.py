"""Starts jobs as forks of one process that has imported torch, which is most of a short job's time.

That process holds libraries only, so each job still reads our code afresh. The job's own process
stands in for its fork: it passes signals on, and the fork ends when it does.
"""

import atexit
import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import mkdtemp
from threading import Thread
from typing import NoReturn

from stylebench.plan.allocator import KEEP_MEMORY

ADDRESS, SERVE = "STYLEBENCH_WARM", "--serve-warm"
LIBRARIES = ("torch", "torch._dynamo", "torchattacks", "safetensors.torch", "pydantic.main")
SIGNALS = (signal.SIGINT, signal.SIGTERM)


def start_server() -> "subprocess.Popen[bytes]":
    """For the jobs that this process starts from now on. It ends when its input is closed."""
    with socket.socket(socket.AF_UNIX) as listener:
        # The folder is this user's alone, and its path is short enough for a socket.
        listener.bind(address := f"{mkdtemp(dir='/tmp')}/stylebench")
        listener.listen()
        command = [sys.executable, "-m", "stylebench.jobs", SERVE, str(listener.fileno())]
        environment = os.environ | KEEP_MEMORY | {"OMP_NUM_THREADS": "1"}
        os.environ[ADDRESS] = address
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, env=environment, pass_fds=[listener.fileno()]
        )


def serve(descriptor: int) -> socket.socket:
    """Returns only in a fork, which by then has a job's arguments, environment and output."""
    for number in (signal.SIGINT, signal.SIGCHLD):
        signal.signal(number, signal.SIG_IGN)
    listener = socket.socket(fileno=descriptor)
    for library in LIBRARIES:
        import_module(library)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        job, _ = listener.accept()
        if os.fork() == 0:
            listener.close()
            _become(job)
            return job
        job.close()
    (address := Path(listener.getsockname())).unlink()
    address.parent.rmdir()
    os._exit(0)


def _become(job: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for own, given in enumerate(socket.recv_fds(job, 1, 3)[1]):
        os.dup2(given, own)
        os.close(given)
    lines = job.makefile("rb")
    sys.argv, environment = json.loads(lines.readline())
    os.environ.clear()
    os.environ.update(environment)

    def follow_the_job() -> None:
        with suppress(OSError):
            for line in lines:
                os.kill(os.getpid(), int(line))
        os._exit(1)

    Thread(target=follow_the_job, daemon=True).start()


def finish(job: socket.socket, status: int) -> NoReturn:
    atexit._run_exitfuncs()
    sys.stdout.flush()
    job.sendall(b"%d" % status)
    os._exit(status)


def hand_over() -> int | None:
    """This job's exit status; None where there is no server, so that it has to run itself."""
    with socket.socket(socket.AF_UNIX) as fork:
        # Taken out, so that the processes of a team, which this job may start, stay their own.
        if not (address := os.environ.pop(ADDRESS, "")) or fork.connect_ex(address):
            return None
        socket.send_fds(fork, [b" "], [0, 1, 2])
        fork.sendall(json.dumps([sys.argv, dict(os.environ)]).encode() + b"\n")
        for number in SIGNALS:
            signal.signal(number, lambda number, _: fork.sendall(b"%d\n" % number))
        with suppress(OSError):
            return int(fork.recv(1) != b"0")
        return 1
