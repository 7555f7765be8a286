"""A benchmark suite for style-based data augmentation."""

from pathlib import Path

# What a study folder's Snakefile includes.
WORKFLOW = Path(__file__).parent / "template" / "Snakefile"
