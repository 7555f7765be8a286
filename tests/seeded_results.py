"""Holds the results that a release stored against those that today's code makes afresh.

Both are made on this machine, since processors round differently.
"""

from contextlib import chdir

import torch
from support import make_steps, planned

from stylebench.core import storage
from stylebench.store.code import Code
from stylebench.store.layout import folder_of

UNDECLARED = "These results changed. If that is meant, add a correction to store/versions.py."


def steps_of(plan, evaluations=None):
    """The steps behind all runs, or behind only those of their `evaluations`."""
    named = (pair for run in plan.runs for pair in run.steps.items())
    return plan.lineage(step for name, step in named if name in (evaluations or [name]))


def corrected(plan, versions):
    """The ids of the steps that depend on a correction since the release with these `versions`."""
    found = set()
    for step in plan.steps.values():
        is_current = Code(step.modules).versions.items() <= versions.items()
        if not is_current or found & set(step.inputs.values()):
            found.add(step.id)
    return found


def changed_results(study, versions, fresh, evaluations=None, **overrides):
    """Labels of the uncorrected steps that differ here from those made in the folder `fresh`."""

    def results():
        plan = planned(study, **overrides)
        rerun = corrected(plan, versions)
        steps = [step for step in steps_of(plan, evaluations) if step.id not in rerun]
        make_steps(plan, [step.id for step in steps])
        return [(f"{step.kind}/{step.label}", _tensors_of(step)) for step in steps]

    stored = results()
    with chdir(fresh):
        pairs = zip(stored, results(), strict=True)
    return [label for (label, old), (_, new) in pairs if not _are_equal(old, new)]


def _tensors_of(step):
    files = folder_of(step.id).glob("*.safetensors")
    return {(f.name, key): t for f in files for key, t in storage.load(f).tensors.items()}


def _are_equal(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[key], other[key]) for key in one)
