"""Starts a study, and looks after the runs that `snakemake` makes in the current folder."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence

from stylebench.cli import (
    bench,
    data,
    download,
    evaluate,
    export,
    init,
    keep,
    plan,
    prune,
    status,
    stylize,
    track,
    train,
    ui,
)
from stylebench.errors import StylebenchError


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("stylebench", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (
        init,
        data,
        plan,
        download,
        status,
        train,
        evaluate,
        export,
        stylize,
        ui,
        track,
        keep,
        prune,
        bench,
    ):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a folder's name need not be text
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`. Python would flush again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except StylebenchError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
