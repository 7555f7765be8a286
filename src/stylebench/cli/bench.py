"""Time the style methods beside a plain baseline on this machine; it takes a few minutes."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module

from stylebench.plan.allocator import KEEP_MEMORY


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--float32", action="store_true", help="as on hardware without bfloat16")
    parser.add_argument(
        "--steps", action="store_true", help="the papers' networks too, as on a GPU"
    )


def run(arguments: Namespace) -> None:
    if not KEEP_MEMORY.keys() <= os.environ.keys():  # glibc reads them only as a process starts
        os.execve(sys.executable, sys.orig_argv, KEEP_MEMORY | os.environ)
    # Torch takes seconds to import, which the other commands should not pay.
    modules = ("torch", "stylebench.core.hardware", "stylebench.bench.cases")
    torch, hardware, cases = map(import_module, modules)
    device = hardware.best_device()
    threads = f"{torch.get_num_threads()} thread(s)"
    about = f"{hardware.describe(device)}, {threads}, torch {torch.__version__}"
    about += ", in float32" * arguments.float32
    precision = "float32" if arguments.float32 else "mixed"
    figures, milliseconds = {}, {}
    if not arguments.json:
        print(about, flush=True)
    for name, above, below in cases.comparisons(
        device, precision, arguments.steps or device.type == "cuda"
    ):
        figures[name], milliseconds[name] = above / below, [1000 * above, 1000 * below]
        if not arguments.json:
            times = " / ".join(f"{value:.4g}" for value in milliseconds[name])
            print(f"{name:24}{figures[name]:9.3f}  ({times} ms an image)", flush=True)
    if arguments.json:
        print(json.dumps({**figures, "milliseconds": milliseconds, "hardware": about}, indent=2))
