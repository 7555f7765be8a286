"""What differs from one Slurm cluster to the next: `slurm/site.yaml`."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ValidationError

from stylebench.errors import StylebenchError
from stylebench.spec.base import Count, Positive, Settings
from stylebench.spec.load import describe, read_yaml

SITE_FILE = Path("slurm/site.yaml")
# The options of sbatch by which the workflow starts, sizes and finds its jobs.
RESERVED = re.compile(
    r"""-[acDGhHJMnNoW] | --(array|chdir|clusters?|cpus-per-task|export|gpus|help|hold|job-name
        |nodes|ntasks|output|test-only|wait|wrap)(=|$)""",
    re.VERBOSE,
)
# What comes along with lines from a batch script. As in YAML, a comment follows a space.
SCRIPT_SYNTAX = re.compile(r"(?<!\S)#(SBATCH|.*)|\\$", re.MULTILINE)


def _one_word(name: str) -> str:
    if not re.fullmatch(r"\w[\w.,:@+=/-]*", name):
        raise ValueError("Slurm's plugin takes one word of letters, digits and . , : @ + = / _ -")
    return name


def _gpu_type(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name := name.removeprefix("gpu:")):
        raise ValueError("Give the type alone: the a100 of the gpu:a100:4 that `sinfo -o %G` shows")
    return name


def _sbatch_words(given: Any) -> list[str]:
    """Returns the words of a text, or of a list of texts, as a shell splits them."""
    texts = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("Write them as for sbatch, such as --mail-type=FAIL --exclusive")
    words = shlex.split(SCRIPT_SYNTAX.sub(" ", "\n".join(texts)))
    for before, word in zip(["", *words], words, strict=False):
        if RESERVED.match(word):
            raise ValueError(f"The workflow can't run with {word}; see docs/how-to/cluster.md")
        if not (word.startswith("-") or re.fullmatch(r"-[^=]+", before)):
            raise ValueError(f"`{word}` is no option; put a value with spaces in quotes")
    return words


SlurmName = Annotated[str, AfterValidator(_one_word)]


class Site(Settings):
    #: The account to charge. Set it, since Snakemake's guess often fails. Default: Snakemake's
    #: guess.
    account: SlurmName | None = None
    #: The partition for jobs with GPUs. To allow several, separate them by commas and no spaces:
    #: `a100,h100`. Default: Slurm's.
    gpu_partition: SlurmName | None = None
    #: The same for jobs without GPUs. Default: Slurm's.
    cpu_partition: SlurmName | None = None
    #: The quality of service of all jobs. Default: Slurm's.
    qos: SlurmName | None = None
    #: Another quality of service for jobs without GPUs. Default: as `qos`.
    cpu_qos: SlurmName | None = None
    #: The kind of GPU: the `a100` of the `gpu:a100:4` that `sinfo -o %G` shows. Default: any.
    gpu_type: Annotated[str, AfterValidator(_gpu_type)] | None = None
    #: Slurm's `--constraint` for GPU jobs, where the nodes' features tell the cards apart.
    constraint: str | None = None
    #: [Further options](../how-to/cluster.md#your-site) for every job, as a text or a list:
    #: `--mail-type=FAIL --exclude=node[01-04]`.
    sbatch_options: Annotated[tuple[str, ...], BeforeValidator(_sbatch_words)] = ()
    #: Set `false` on a cluster without GPUs.
    gpus: bool = True
    #: CPUs requested for each GPU. A job that streams images from disk asks for at least 8, and for
    #: 12 with ImageNet.
    cpus_per_gpu: Count = 4
    #: The most CPUs that one job may request.
    max_cpus: Count | None = None
    #: The most time that one job may request. The partition's own time limit also applies.
    max_minutes: Count | None = None
    #: The TFLOP/s that one GPU sustains. If it is given, it replaces the H100's step times until
    #: runs have finished.
    tflops: Positive | None = None

    @classmethod
    def load(cls) -> Self:
        # As text, since YAML would make the account 00123 a number.
        given = read_yaml(SITE_FILE, as_text=True) if SITE_FILE.is_file() else {}
        try:
            return cls.model_validate(
                {k: v for k, v in given.items() if v not in ("", "~", "null")}
            )
        except ValidationError as error:
            problems = "".join(f"\n  {describe(problem)}" for problem in error.errors())
            raise StylebenchError(f"The settings of {SITE_FILE} are refused:{problems}") from None
