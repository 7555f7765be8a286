"""Builds a method's transforms and objective from their names and settings.

Everything is imported by name, so that a run's name covers its own parts' code and no other's.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple, Self

from stylebench.core.batch import Objective, Resources, Transform
from stylebench.data.images import Images
from stylebench.errors import StylebenchError
from stylebench.spec.parts import BUILT_IN, PROVIDED, declared_in


class Pipeline(NamedTuple):
    offline: list[Transform]  # applied once, before the training
    transforms: dict[str, Transform]  # in order; each one's name seeds its random stream
    objective: Objective | None

    @classmethod
    def build(
        cls,
        method: Mapping[str, Any],
        resources: Resources,
        crop_flip: Transform,
        images: Images | None = None,
        epochs: int = 1,
    ) -> Self:
        """Returns the pipeline of `method`, which holds the keys of `Method.resolved`.

        `images` are the training images, if each of the `epochs` passes them in unchanged.
        """
        settings, kept = dict(method["parts"]), {}
        # A user's own part may alter the images before it stylises them.
        for name in BUILT_IN.keys() & method["before_crop"]:
            if images is not None and epochs * settings[name].get("p", 1) > 1:  # draws an image
                kept[name] = images
        parts = build_parts(settings, resources, kept)
        offline = [parts.pop(name) for name in method["offline"]]
        first = {name: parts[name] for name in method["before_crop"] if name in parts}
        if offline and parts:  # the images no longer have the styles of their rows
            first = {"offline": lambda batch, _: batch._replace(rows=None), **first}
        objective = parts.pop(method["objective"], None)
        return cls(offline, {**first, "crop_flip": crop_flip, **parts}, objective)


def build_parts(
    settings: Mapping[str, dict[str, Any]],
    resources: Resources,
    kept: Mapping[str, Images] | None = None,
) -> dict[str, Any]:
    """Each part by name, as a `Transform` or an `Objective`.

    The parts in `kept` get a stylizer that keeps the content features of those images.
    """
    files, device = resources.files, resources.device

    @cache
    def provided(name: str) -> Any:
        match name:
            case "stylizer":
                return import_module("stylebench.style.stylizer").load_stylizer(files[name], device)
            case "bank":
                bank = import_module("stylebench.style.bank").Bank
                return bank.load([files[name]], provided("stylizer"), device)
            case "distances":
                load = import_module("stylebench.style.distances").load_distances
                return load(files[name]).to(device)
        mean, std = resources.mean_colour.to(device), resources.std.to(device)
        return replace(resources, mean_colour=mean, std=std)

    def bound(part: str, arguments: dict[str, Any], entry: Callable[..., Any]) -> Any:
        asked = PROVIDED.keys() & list(inspect.signature(entry).parameters)
        given = arguments | {name: provided(name) for name in asked}
        if kept and part in kept and "stylizer" in asked:
            given["stylizer"] = given["stylizer"].keeping(kept[part])
        return entry(**given) if inspect.isclass(entry) else partial(entry, **given)

    def built(name: str, arguments: dict[str, Any]) -> Any:
        declared = declared_in(BUILT_IN.get(name) or files[name])
        if declared.uses_stages and not resources.channels:
            raise StylebenchError(
                f"{name} acts between a network's stages, and this model.name is not divided into "
                "any. Choose a convolutional one, such as timm/resnet18.a1_in1k."
            )
        entry, bind = declared.entry, partial(bound, name, arguments)
        if name in BUILT_IN:
            return bind(getattr(import_module(f"stylebench.augment.methods.{name}"), entry))
        return import_module("stylebench.augment.user_files").build(
            files[name], entry, bind, device
        )

    return {name: built(name, arguments) for name, arguments in settings.items()}
