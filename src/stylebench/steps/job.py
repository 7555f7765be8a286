"""What the module of a step is handed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from stylebench.core.checkpoints import Checkpoints


@dataclass(frozen=True)
class Job:
    settings: dict[str, Any]
    inputs: dict[str, Path]
    output: Path
    device: torch.device
    source_paths: dict[str, Path]  # of the user's files
    checkpoints: Checkpoints


# What a step measured, kept in its record.
Stats = dict[str, Any]
