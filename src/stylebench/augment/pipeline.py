"""Builds a method's transforms and objective from their names and settings."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from stylebench.core.batch import Resources, Transform
from stylebench.core.crop_flip import CropFlip


def build_parts(settings: Mapping[str, dict[str, Any]], resources: Resources) -> dict[str, Any]:
    """Each is a `Transform` or an `Objective`, as its settings' class says."""
    return {name: _build(name, given, resources) for name, given in settings.items()}


def _build(name: str, given: dict[str, Any], resources: Resources) -> Any:
    # Imported by name, so that a run depends on the code of its own parts and no others.
    if name.endswith(".py"):
        plugin = import_module("stylebench.augment.plugin")
        return plugin.build(resources.files[name], given, resources)
    return import_module(f"stylebench.augment.methods.{name}").build(given, resources)


def with_crop_flip(
    transforms: Mapping[str, Transform], crop_flip: CropFlip
) -> dict[str, Transform]:
    """STDA stylises the whole image; everything else follows the crop."""
    before = {name: transform for name, transform in transforms.items() if name == "stda"}
    return {**before, "crop_flip": crop_flip, **transforms}
