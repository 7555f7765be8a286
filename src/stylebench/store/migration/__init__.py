"""Recognises the steps of releases that named them by digests of their code: 0.1.0 and 0.2.0.

Later releases name steps by declared versions, and need nothing here. The JSON files describe
released code, and never change.
"""

from stylebench.store.fingerprints import digest
from stylebench.store.step import Step


def earlier_id(step: Step, code: str) -> str:
    """The id that those releases gave to `step`, with that digest of its code."""
    return f"{step.kind}/{step.label}-{digest([step.settings, step.inputs, code])}"
