"""Collects the steps of a plan, and names each by what makes it."""

import copy
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from stylebench.errors import Missing
from stylebench.plan.cost import BASE_MEMORY_GB, data_gb
from stylebench.plan.inputs import Source, caltech256_split, find_source
from stylebench.sources.catalogue import EXTENTS, IMAGE_SETS
from stylebench.sources.listing import printable
from stylebench.spec.data import OWN, OWN_KEYS, DataSettings
from stylebench.spec.study import Study
from stylebench.store.code import Code
from stylebench.store.content import survey_fingerprint
from stylebench.store.kinds import traits_of
from stylebench.store.step import Request, Step, step_id

PACKING_CPUS = 16


class Builder:
    def __init__(self, study: Study, resolve_alias: Callable[[Step], str]) -> None:
        """`resolve_alias` returns the id under which a step's result is kept."""
        self.study, self.resolve_alias = study, resolve_alias
        self.steps: dict[str, Step] = {}
        self._sources: dict[str, Source] = {}
        self._code: dict[tuple[str, ...], str] = {}
        self._assumed: Mapping[str, str] = {}

    def assuming(self, sources: Mapping[str, str]) -> "Builder":
        """A builder for a machine that also has these image sets, given by their fingerprints."""
        other = copy.copy(self)
        other.steps, other._assumed, other.resolve_alias = {}, sources, lambda step: step.id
        return other

    def add(
        self,
        kind: str,
        label: str,
        inputs: dict[str, str],
        *,
        code: Iterable[str] = (),
        source_paths: dict[str, Path] | None = None,
        request: Request | None = None,
        disk_gb: float = 0,
        **settings: Any,
    ) -> str:
        """Adds a step and returns its id. `code` lists what its job imports by name or runs."""
        modules = (f"stylebench.steps.{kind}:run", *code)
        if modules not in self._code:
            self._code[modules] = Code(modules).digest
        hashed, settings = self._code[modules], to_jsonable_python(settings)
        data, train = (self.steps.get(inputs.get(role, "")) for role in ("data", "train"))
        step = Step(
            id=step_id(kind, label, settings, inputs, hashed),
            kind=kind,
            label=label,
            dataset=label if traits_of(kind).reads_images else data.dataset if data else "",
            seed=train.seed if train else settings.get("seed"),
            settings=settings,
            inputs=inputs,
            modules=list(modules),
            code=hashed,
            source_paths=source_paths or {},
            request=request,
            disk_gb=disk_gb,
        )
        step.id = self.resolve_alias(step)
        self.steps[step.id] = step
        return step.id

    def source(self, name: str) -> Source:
        try:
            if name not in self._sources:
                self._sources[name] = find_source(name, self.study)
        except Missing:
            if name not in self._assumed:
                raise
            return Source(self.study.data_dir / name, self._assumed[name], sys.maxsize)
        return self._sources[name]

    @cached_property
    def _caltech256_split(self) -> Source | None:
        return caltech256_split(self.study)

    def first_at_hand(self, names: Iterable[str], images: int, setting: str) -> str:
        """The first of the image sets `names` that is there and is large enough."""
        problems = []
        for name in names:
            try:
                if (count := self.source(name).images) >= images:
                    return name
                problems.append(f"{name} has {count} images, and {images} are needed.")
            except Missing as missing:
                problems.append(str(missing))
        raise Missing(" ".join([f"{setting} offers no images.", *problems]))

    def data(self, settings: DataSettings) -> str:
        request = Request(gpus=0, cpus=PACKING_CPUS, memory_gb=2 * BASE_MEMORY_GB, gflop=0)
        if settings.folder:
            return self._own(settings, settings.folder, request)
        name, source = settings.name, self.source(settings.name)
        public = settings.model_dump(exclude={*OWN_KEYS, "listed"})
        given: dict[str, Any] = {"source": source.fingerprint, "data": public}
        given |= {"source_paths": {"source": source.place}, "disk_gb": data_gb(settings)}
        if name == "caltech256" and (split := self._caltech256_split):
            given["split"], given["source_paths"]["train"] = split.fingerprint, split.place
        if not settings.streamed:
            return self.add("data", name, {}, code=[f"stylebench.data.{name}:read"], **given)
        return self.add(
            "packed", name, {}, code=["stylebench.data.packed"], request=request, **given
        )

    def _own(self, settings: DataSettings, folder: Path, request: Request) -> str:
        if folder.exists():
            source = survey_fingerprint(settings.survey())
        elif not (source := self._assumed.get(OWN, "")):
            raise Missing(f"there is no folder {printable(str(folder))}.")
        return self.add(
            "folder",
            OWN,
            {},
            code=["stylebench.data.raw"],
            source_paths={"source": folder},
            request=request,
            disk_gb=data_gb(settings),
            source=source,
            data=settings.model_dump(exclude={"folder", "listed"}) | {"stream": settings.streamed},
        )

    def images(self, name: str) -> str:
        """Returns the step that prepares the whole of a data set or of a picture set."""
        if name in EXTENTS:
            return self.data(DataSettings.model_validate({"name": name}))
        source = self.source(name)
        reader = name if name in (*IMAGE_SETS, "cue_conflict") else "pictures"
        return self.add(
            "data",
            name,
            {},
            code=[f"stylebench.data.{reader}:read"],
            source_paths={"source": source.place},
            source=source.fingerprint,
            data={"name": reader},
        )
