"""What differs from one Slurm cluster to the next: `slurm/site.yaml`."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, ValidationError

from stylebench.errors import StylebenchError
from stylebench.spec.base import Count, Positive, Settings
from stylebench.spec.load import describe, read_yaml

SITE_FILE = Path("slurm/site.yaml")


def _one_word(name: str) -> str:
    if not re.fullmatch(r"\w[\w.,:@+=/-]*", name):
        raise ValueError("Slurm's plugin takes one word of letters, digits and . , : @ + = / _ -")
    return name


SlurmName = Annotated[str, AfterValidator(_one_word)]


class Site(Settings):
    account: SlurmName | None = None
    gpu_partition: SlurmName | None = None
    cpu_partition: SlurmName | None = None
    constraint: str | None = None
    gpus: bool = True
    cpus_per_gpu: Count = 4
    max_cpus: Count | None = None
    max_minutes: Count | None = None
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
