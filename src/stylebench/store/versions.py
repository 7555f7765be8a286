"""The declared version of each module, which names the results that depend on it.

A module is at version 1 until a release changes what it computes. That release adds a correction
here, and so reruns the steps that import the module. CONTRIBUTING.md has the procedure.
"""

_REDRAWN = (
    "now works on whole batches, and draws other random numbers, of the same distribution; "
    "`stylebench keep` keeps such runs"
)
# For each module, what version 2 corrected, then version 3, and so on. `stylebench plan` shows it.
CORRECTIONS = {
    "stylebench.augment.methods.augmix": [f"AugMix {_REDRAWN}"],
    "stylebench.augment.methods.randaugment": [f"RandAugment {_REDRAWN}"],
}


def raised_versions() -> dict[str, int]:
    return {module: 1 + len(corrections) for module, corrections in CORRECTIONS.items()}


def corrections_since(module: str, version: int) -> list[str]:
    return CORRECTIONS.get(module, [])[version - 1 :]
