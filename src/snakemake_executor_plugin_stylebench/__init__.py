"""Snakemake's `--executor stylebench`: its Slurm plugin, with submit limits and job arrays.

Snakemake finds this package by its name, and imports it for every workflow in the environment. So
it imports nothing of `stylebench` until its executor is used.
"""

from snakemake_executor_plugin_slurm import common_settings

from snakemake_executor_plugin_stylebench.executor import Executor
from snakemake_executor_plugin_stylebench.settings import ExecutorSettings

__all__ = ["Executor", "ExecutorSettings", "common_settings"]
