"""What differs from one Slurm cluster to the next: `slurm/site.yaml`."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import ConfigDict, Field, ValidationError

from stylebench.errors import StylebenchError
from stylebench.spec.base import Count, Positive, Settings
from stylebench.spec.load import describe, read_yaml

SITE_FILE = Path("slurm/site.yaml")

SlurmName = Annotated[str, Field(pattern=r"^\w[\w.,-]*$")]


class Site(Settings):
    # Accounts are often numbers.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    account: SlurmName | None = None
    gpu_partition: SlurmName | None = None
    cpu_partition: SlurmName | None = None
    constraint: str | None = None
    gpus: bool = True
    cpus_per_gpu: Count = 4
    max_cpus: Count | None = None
    max_minutes: Count | None = None
    tflops: Positive = 10

    @classmethod
    def load(cls) -> Self:
        try:
            return cls.model_validate(read_yaml(SITE_FILE) if SITE_FILE.is_file() else {})
        except ValidationError as error:
            problems = "".join(f"\n  {describe(problem)}" for problem in error.errors())
            raise StylebenchError(f"The settings of {SITE_FILE} are refused:{problems}") from None
