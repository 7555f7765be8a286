"""Matches the steps that commit 16a82af stored with those of today's code.

`releases.json` has the digests of that commit's modules, and of today's. tests/test_upgrade.py
shows that the two make the same results.
"""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from stylebench.spec.methods import Method
from stylebench.spec.parts import BUILT_IN, Part
from stylebench.spec.training import ModelSettings
from stylebench.store.code import Code, module_of, text_digest, user_files
from stylebench.store.fingerprints import digest
from stylebench.store.record import Record
from stylebench.store.step import Step, step_id

RELEASE = "16a82af"
TABLE = Path(__file__).with_name("releases.json")
REDRAWN = "draws other random numbers, of the same distribution; `stylebench keep` keeps such runs"
# Parts whose runs now come out differently.
CORRECTED_PARTS = {
    "randaugment": f"RandAugment now works on whole batches, and {REDRAWN}",
    "augmix": f"AugMix now works on whole batches, and {REDRAWN}",
}
# Why a setting that a study did not change is now another.
CORRECTED_SETTINGS = {
    "pretrained": "a weights tag now loads them; `pretrained: false` keeps the old runs",
    "model.init": "the authors' code has PyTorch's initialisation",
    "model.variant": "Puzzle Mix's code has its own WRN blocks, mean and deviation",
    "model.head_std": "Puzzle Mix's ImageNet code starts the linear layer at this deviation",
    "training.drop_last": "Puzzle Mix's ImageNet code drops an epoch's smaller last batch",
    "puzzlemix.half_shown": "the authors' transport counts a half-shown cell in full",
    "puzzlemix.clean_until": "the authors' ImageNet code drops the clean loss after 40 epochs",
    "puzzlemix.seam_pooling": "the authors' ImageNet code pools the seams by 2",
    "stda.keep_originals": "the authors' offline training adds stylised copies to the originals",
    "streamed": "large stylised test sets are no longer stored",
    "the files of folder": "or copies, masks and deep images are now read differently",
}


@cache
def _table() -> dict[str, dict[str, str]]:
    return dict(json.loads(TABLE.read_bytes()))


def whole_digests(modules: Iterable[str]) -> dict[str, str]:
    """A digest of all that each of the package's `modules` computes."""
    parsed = ((name, module_of(name)) for name in sorted(modules))
    return {n: digest([m.essence(m.tree, []), sorted(m.imports)]) for n, m in parsed if m}


@cache
def edited_modules(entries: tuple[str, ...]) -> list[str]:
    """Returns the modules that `entries` reach and that are no longer as they were shipped."""
    digests = whole_digests(Code(entries).modules)
    return [name for name, found in digests.items() if found != _table()["today"].get(name)]


def is_of_the_release(record: Record, step: Step, kept: dict[str, str]) -> bool:
    """Whether `record` is the release's, and the code of `step` has not been edited since."""
    return was_made_by_the_release(record, step, kept) and not edited_modules(tuple(step.modules))


def was_made_by_the_release(record: Record, step: Step, kept: dict[str, str]) -> bool:
    """Whether the release made `record` with the user's present files, or it was `kept` so."""
    if not record.step.modules[0].startswith("stylebench.jobs."):
        return False
    own: dict[str, str] = {}
    for file in user_files(step.modules):
        own[file.name] = digest([text_digest(file), own.get(file.name)])
    code = digest({name: (_table()[RELEASE] | own).get(name) for name in record.modules})
    old = record.step
    released_id = step_id(old.kind, old.label, old.settings, old.inputs, code)
    return code == old.code or kept.get(released_id) == old.id


def correction_of(step: Step) -> str:
    """Why the release's result for these very settings is not today's; empty if it is."""
    parts = dict(step.settings.get("parts", ()))
    if parts.get("puzzlemix", {}).get("clean_weight"):
        return "Puzzle Mix now takes its clean loss's gradient once, which rounds differently"
    return next((why for name, why in CORRECTED_PARTS.items() if name in parts), "")


def settings_today(stored: Step) -> dict[str, Any]:
    """A stored step's settings, in the form in which today's plan would give them."""
    settings = json.loads(json.dumps(stored.settings))
    if stored.kind == "folder":
        added = {"splits": None, "fit": None, "range": None, "copies": "similar"}
        settings["data"] = added | settings["data"]
    if stored.kind == "train" and "network" in settings:
        model, size = settings["model"], settings.pop("network")
        # The size that the network had then; ResNet-50's stages have their own lengths.
        usual = dict(zip(("width", "blocks"), size[1:], strict=True)) if size else {}
        resolved = ModelSettings(**model).resolved
        settings["model"] = resolved | {k: model[k] or usual[k] for k in usual if k in resolved}
        settings["training"].pop("compile", None)
        settings["training"]["drop_last"] = False
        settings |= _method_today(stored)
    return dict(json.loads(json.dumps(settings)))


def _method_today(stored: Step) -> dict[str, Any]:
    parts = {}
    for name, arguments in stored.settings["parts"]:
        file = stored.source_paths.get(name)
        is_built_in = not file or file.match("stylebench/methods/*.py")
        if is_built_in and (key := name.removesuffix(".py")) in BUILT_IN:
            parts[key] = Part.read(key, arguments)
        else:  # the file may be gone, and all that counts of it is here
            entry = "objective" if name == stored.settings["objective"] else "transform"
            parts[name] = Part(name=name, entry=entry, arguments=arguments)
    return Method.of(parts.values()).resolved
