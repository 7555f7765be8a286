"""Python imports this as it starts. It hands `python -m` with those modules to `server.py`."""

import json
import os
import signal
import socket
import sys
from pathlib import Path

MODULES = ("snakemake", "stylebench", "stylebench.runner", "stylebench.tracking")

if sys.orig_argv[1:2] == ["-m"] and sys.orig_argv[2] in MODULES:
    server = socket.socket(socket.AF_UNIX)
    server.connect(os.environ["FORK_SERVER"])
    socket.send_fds(server, [b"\0"], [0, 1, 2])
    request = {
        "arguments": sys.orig_argv[3:],
        "environment": dict(os.environ),
        "folder": str(Path.cwd()),
        "module": sys.orig_argv[2],
        "path": sys.path,
        "umask": os.umask(0),
    }
    server.sendall(json.dumps(request).encode() + b"\n")
    if (status := int(server.recv(16) or 1)) < 0:
        signal.raise_signal(-status)
    os._exit(status)
