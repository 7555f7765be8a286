"""Matches the steps that 0.1.0 stored with today's, whose settings have another form."""

import ast
import json
from functools import cache
from pathlib import Path
from typing import Any

from stylebench.spec.methods import Method
from stylebench.spec.parts import BUILT_IN, Part
from stylebench.spec.training import ModelSettings
from stylebench.store.code import Code
from stylebench.store.fingerprints import digest
from stylebench.store.migration import earlier_id
from stylebench.store.python_files import parse, user_files, without_docstrings
from stylebench.store.record import Record
from stylebench.store.step import Step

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
    "stda.keep_originals": "the authors' offline training adds stylised images to the originals",
    "streamed": "large stylised test sets are no longer stored",
    "the files of folder": "or duplicates, masks and deep images are now read differently",
}


@cache
def _module_digests() -> dict[str, str]:
    return dict(json.loads(Path(__file__).with_name("0.1.0.json").read_bytes()))


def has_made(record: Record, step: Step, kept: dict[str, str]) -> bool:
    """Whether 0.1.0 made `record` with the present user files of `step`, or it was `kept` so."""
    if not record.step.modules[0].startswith("stylebench.jobs."):
        return False
    own: dict[str, str] = {}
    for file in user_files(step.modules):
        text = ast.unparse(without_docstrings(parse(file)))
        own[file.name] = digest([digest(text), own.get(file.name)])
    code = digest({name: (_module_digests() | own).get(name) for name in record.modules})
    return code == record.step.code or kept.get(earlier_id(record.step, code)) == record.step.id


def is_current(step: Step) -> bool:
    """Whether the code of `step` has been neither edited nor corrected since 0.1.0."""
    code = Code(step.modules)
    return not (code.edits or code.versions or correction_of(step))


def correction_of(step: Step) -> str:
    """A correction for some settings only, which no version stands for; empty if there is none."""
    if dict(step.settings.get("parts", ())).get("puzzlemix", {}).get("clean_weight"):
        return "Puzzle Mix now takes its clean loss's gradient once, which rounds differently"
    return ""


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
