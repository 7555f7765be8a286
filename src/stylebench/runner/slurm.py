"""What a step asks of Slurm, and what a running job asks it."""

import math
import os
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from stylebench.errors import StylebenchError
from stylebench.plan.prices import Prices
from stylebench.spec.site import Site
from stylebench.store.step import Request, Step

# A job asks for a multiple of its estimate, and for time to start and to compile. Until like steps
# have finished here, the estimate is an H100's, and the card may be far slower.
MARGIN, UNMEASURED_MARGIN, START_MINUTES = 2, 4, 15
# Packing ImageNet is bound by the file system, which no arithmetic predicts.
PACKING_MINUTES = 360
RESOURCES = ["nodes", "gpu", "cpus_per_task", "mem_mb", "runtime", "constraint"]
RESOURCES += ["slurm_partition", "slurm_account", "qos"]
WRONG_EXECUTOR = (
    "Nothing was submitted. In slurm/config.yaml, or the profile that you use, change "
    "`executor: slurm` to `executor: stylebench`, and keep the rest. Snakemake's own Slurm "
    "executor would ignore gpu_type and sbatch_options, fail at a submit limit, and pass MLflow's "
    "credentials to Slurm."
)


def ask(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except FileNotFoundError:
        raise StylebenchError(f"Slurm's `{command[0]}` is not on this machine's PATH.") from None
    except subprocess.CalledProcessError as error:
        raise StylebenchError(f"`{' '.join(command)}` failed: {error.stderr.strip()}") from None


def seconds_in(duration: str) -> float:
    """Slurm's `[days-][hours:]minutes:seconds`; its words, such as `infinite`, are no limit."""
    if not duration[:1].isdigit():
        return math.inf
    days, _, clock = duration.rpartition("-")
    parts = reversed(clock.split(":"))
    return int(days or 0) * 86_400 + sum(int(part) * 60**power for power, part in enumerate(parts))


@cache
def partition_minutes(names: str | None) -> float:
    """The time limit of those partitions, or of the default one, which `sinfo` stars."""
    limits = dict(line.split() for line in ask("sinfo", "-ah", "-o", "%P %l").splitlines())
    known = {name.rstrip("*"): limit for name, limit in limits.items()}
    wanted = names.split(",") if names else [n.rstrip("*") for n in limits if n.endswith("*")]
    if unknown := [name for name in wanted if name not in known]:
        raise StylebenchError(
            f"slurm/site.yaml: there is no partition {unknown[0]}; Slurm has {', '.join(known)}."
        )
    return min((seconds_in(known[name]) / 60 for name in wanted), default=math.inf)


def minutes_for(steps: Sequence[Step], prices: Prices) -> float:
    """The wall time that a job's steps are given at its first attempt."""
    if not (gpus := Request.of_all(steps).gpus):
        return PACKING_MINUTES
    margins = (
        MARGIN if prices.tflops or prices.is_measured(s) else UNMEASURED_MARGIN for s in steps
    )
    seconds = sum(m * prices.seconds(step) for m, step in zip(margins, steps, strict=True))
    return seconds / gpus / 60 + START_MINUTES


def resources_for(
    request: Request, minutes: float, site: Site, attempt: int, asks_slurm: bool = True
) -> dict[str, int | str]:
    """Snakemake's resources. A second attempt asks for more of both time and memory.

    With `asks_slurm`, the time stays within the partition's limit.
    """
    gpus = request.gpus if site.gpus else 0
    partition = site.gpu_partition if gpus else site.cpu_partition
    cpus = max(request.cpus, gpus * site.cpus_per_gpu)
    limit = partition_minutes(partition) if asks_slurm else math.inf
    return {
        "nodes": 1,
        "gpu": gpus,
        "cpus_per_task": min(cpus, site.max_cpus or cpus),
        "mem_mb": round(1000 * request.memory_gb * (1 + attempt) / 2),
        "runtime": int(min(minutes * attempt, site.max_minutes or math.inf, limit)),
        "slurm_partition": partition or "",
        "constraint": (gpus and site.constraint) or "",
        "slurm_account": site.account or "",
        "qos": (site.qos if gpus else site.cpu_qos or site.qos) or "",
    }


def request_text(resources: Mapping[str, Any]) -> str:
    """Returns a further line for a job's message, in the names that --set-resources takes."""
    asked = ((name, resources.get(name)) for name in (*RESOURCES, "nice") if name != "nodes")
    return "\n    asks Slurm for " + ", ".join(f"{name}={value}" for name, value in asked if value)


def _own_id() -> str:
    """Returns this job's id. An array's last task has the array's, which names all its tasks."""
    if task := os.environ.get("SLURM_ARRAY_TASK_ID"):
        return f"{os.environ['SLURM_ARRAY_JOB_ID']}_{task}"
    return os.environ["SLURM_JOB_ID"]


def seconds_left() -> float:
    return seconds_in(ask("squeue", "-h", "-j", _own_id(), "-o", "%L").strip())


def requeue() -> None:
    """The job keeps its id, so Snakemake just goes on waiting for it."""
    ask("scontrol", "requeue", _own_id())
