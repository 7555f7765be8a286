"""Time the style methods beside a plain baseline on this machine; it takes a few minutes."""

import json
import math
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from stylebench.runner import KEEP_MEMORY

# A figure's name, its value, its line of text, and the milliseconds behind a ratio.
Figure = tuple[str, float, str, list[float]]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--float32", action="store_true", help="as with `precision: float32`")
    parser.add_argument(
        "--steps", action="store_true", help="the papers' networks too, as on a GPU"
    )
    parser.add_argument(
        "--table", action="store_true", help="instead, a step of each of the papers' recipes"
    )


def run(arguments: Namespace) -> None:
    if not KEEP_MEMORY.keys() <= os.environ.keys():  # glibc reads them only as a process starts
        os.execve(sys.executable, sys.orig_argv, KEEP_MEMORY | os.environ)
    # Torch takes seconds to import, which the other commands should not pay.
    modules = ("torch", "stylebench.core.hardware", "stylebench.core.fast_path")
    torch, hardware, fast_path = map(import_module, modules)
    device = hardware.best_device()
    threads = f"{torch.get_num_threads()} thread(s)"
    about = f"{hardware.describe(device)}, {threads}, torch {torch.__version__}"
    about += ", in float32" if arguments.float32 else ""
    precision = "float32" if arguments.float32 else "mixed"
    figures: dict[str, float] = {}
    milliseconds: dict[str, list[float]] = {}

    def say(line: str) -> None:
        if not arguments.json:
            print(line, flush=True)

    say(about)
    with fast_path.using(fast_path.FastPath()) as path:
        measured = (
            _table(device, precision)
            if arguments.table
            else _ratios(device, precision, arguments.steps or device.type == "cuda")
        )
        for name, value, line, times in measured:
            figures[name] = value
            milliseconds |= {name: times} if times else {}
            say(line)
    for part, outcome in path.notes.items():
        say(f"{part}: {outcome}")
    if arguments.json:
        more = {"milliseconds": milliseconds, "hardware": about, "fast_path": path.notes}
        print(json.dumps(figures | more, indent=2))


def _ratios(device: Any, precision: str, whole_steps: bool) -> Iterator[Figure]:
    cases = import_module("stylebench.bench.cases")
    for name, above, below in cases.comparisons(device, precision, whole_steps):
        line = f"{above / below:9.3f}  ({1000 * above:.4g} / {1000 * below:.4g} ms an image)"
        yield name, above / below, f"{name:24}{line}", [1000 * above, 1000 * below]


def _table(device: Any, precision: str) -> Iterator[Figure]:
    table, loader = (import_module(f"stylebench.bench.{name}") for name in ("table", "loader"))
    on_gpu = device.type == "cuda"
    for row, ms in table.timed(table.ROWS, device, precision, repeats=6 if on_gpu else 2):
        line = f"{row.name:40}{ms:9.2f} ms a step of {table.images_a_step(row, device):3}"
        line = f"{row.name:40}does not fit in memory" if math.isnan(ms) else line
        target = f"  (an H100's target: {row.target_ms:g})" if on_gpu else ""
        yield row.name, ms, line + target, []
    name, rate = "ImageNet's loader", loader.crops_a_second(device)
    target = "  (target: 5,500)" if on_gpu else ""
    yield name, rate, f"{name:40}{rate:9,.0f} crops a second{target}", []
