"""What the module of a step is handed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch


@dataclass(frozen=True)
class Job:
    settings: dict[str, Any]
    inputs: dict[str, Path]
    output: Path
    device: torch.device
    # Where the user's files are. Their content names the step; their place does not.
    data_dir: Path
    encoder_weights: Path | None


# What a step measured, kept in its record.
Findings = dict[str, Any]
