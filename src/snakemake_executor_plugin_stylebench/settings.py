"""Gives our executor the options of the Slurm plugin, such as `--slurm-array-jobs`."""

import io
import sys
from contextlib import redirect_stderr
from dataclasses import dataclass

from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry
from snakemake_interface_executor_plugins.settings import ExecutorSettingsBase


@dataclass
class ExecutorSettings(ExecutorSettingsBase):  # type: ignore[misc]
    """Has no options of its own, and takes the values of all `--slurm-*` options.

    Snakemake hands a plugin only the options that bear its name. It would accept those in users'
    commands and profiles, and ignore them. So the command line is read a second time.
    """

    def __post_init__(self) -> None:
        from snakemake.cli import parse_args  # that module may be importing this one

        with redirect_stderr(io.StringIO()):  # it would announce the profiles again
            _, arguments = parse_args(sys.argv[1:])
        if arguments.executor != "stylebench":
            raise WorkflowError(
                "The stylebench executor reads its options from the `snakemake` command. With "
                "Snakemake's API, pass it the Slurm plugin's ExecutorSettings."
            )
        slurm = ExecutorPluginRegistry().get_plugin("slurm").get_settings(arguments)
        self.__dict__.update(vars(slurm))
