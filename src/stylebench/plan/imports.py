"""Finds the run files below `results/`. Those of the study's recipe stand in for its runs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from stylebench.core import tensor_file
from stylebench.errors import StylebenchError
from stylebench.plan.builder import Builder
from stylebench.plan.plan import Run
from stylebench.plan.run_chain import RunChain
from stylebench.plan.upgrade import Resolver
from stylebench.sources.catalogue import ARCHIVES
from stylebench.sources.listing import printable
from stylebench.spec.evaluations import Evaluation
from stylebench.spec.study import Study
from stylebench.store.code import Code
from stylebench.store.fingerprints import digest, file_digest, file_stamp
from stylebench.store.history import differences
from stylebench.store.kinds import traits_of
from stylebench.store.layout import (
    RESULTS,
    STORE,
    export_mark_of,
    result_of,
)
from stylebench.store.migration.v0_2 import Release, is_as_released
from stylebench.store.record import Provenance, has_record
from stylebench.store.run_files import SUFFIX, Header, MadeStep, RunFile
from stylebench.store.step import IMPORTED, Step, by_key

MAX_DIFFERENCES_NAMED = 4
SCORING = [f"stylebench.metrics.{name}" for name in ("clean", "fusion", "robustness")]
DECLARATIONS = "stylebench.spec.evaluations"  # which gives each metric its name
OTHER_CODE = "other code made it; if that changes no result, `stylebench keep` counts it"


class Found(NamedTuple):
    path: Path
    header: Header

    def began(self) -> datetime:
        return self.header.steps[self.header.train].started

    @property
    def sources(self) -> dict[str, str]:
        """The fingerprint of each image set that it was made from."""
        of_data = (step for step in self.header.steps if traits_of(step.kind).reads_images)
        return {step.label: str(step.settings.get("source")) for step in of_data}


def find_run_files(refused: dict[str, str]) -> Iterator[Found]:
    """All but this store's own exports, which would hide a deleted run. Adds to `refused`."""
    tops = (path for path in sorted(RESULTS.glob("*")) if path != STORE and path.name != "_mlflow")
    for path in (p for top in tops for p in [top, *sorted(top.rglob(f"*{SUFFIX}"))]):
        if not path.name.endswith(SUFFIX) or path.name.startswith("._"):
            continue
        try:
            if not export_mark_of(path).exists():
                yield Found(path, _header_of(path.absolute(), file_stamp(path)))
        except StylebenchError as error:
            refused[printable(str(path))] = str(error)


@cache
def _header_of(path: Path, stamp: object) -> Header:
    return RunFile.load(path).header


def listing_of(folder: Path) -> dict[str, dict[str, Any]]:
    """What run files say of a user's folder of that name, which is absent, by their experiment."""
    headers = reversed([found.header for found in find_run_files({})])
    return {
        h.experiment: h.listed for h in headers if h.listed and h.listed.get("title") == folder.name
    }


@cache
def scoring_code() -> Code:
    """The code that turns predictions into the outcomes of a run file."""
    return Code(SCORING, also=[DECLARATIONS])


def _by_key(made: MadeStep) -> dict[str, Any]:
    try:
        return by_key(made.settings)
    except (TypeError, ValueError):
        return made.settings


class Match:
    """A file held against the run that the study would make from the same image sets."""

    def __init__(
        self, found: Found, run: Run, steps: Mapping[str, Step], releases: list[Release]
    ) -> None:
        self.found, self.run, self.steps, self.releases = found, run, steps, releases
        self.made: dict[str, MadeStep] = {}  # by the id of the planned step
        self.settings: list[str] = []
        self.has_other_code = False
        evaluations = found.header.evaluations
        self.lacking = [name for name in run.steps if name not in (*evaluations, "train")]
        for name in (name for name in run.steps if name not in self.lacking):
            index = found.header.train if name == "train" else evaluations[name].step
            self._compare(steps[run.steps[name]], found.header.steps[index])

    def _compare(self, step: Step, made: MadeStep) -> None:
        if self.made.setdefault(step.id, made) is not made:
            self.settings.append(step.kind)
        if (step.kind, step.label, set(step.inputs)) != (made.kind, made.label, set(made.inputs)):
            self.settings.append(f"the {step.kind} step")
        # A public set or VGG is the same from any source, and checksums show where it is not.
        is_public = step.kind == "encoder" or (step.kind == "data" and step.dataset in ARCHIVES)
        keys = differences(by_key(step.settings), _by_key(made))
        self.settings += [
            f"the files of {step.label}" if key == "source" else key
            for key in keys
            if key != "source" or not is_public
        ]
        self.has_other_code |= not self._is_alike(made.code, step.code, step.modules)
        for role in step.inputs.keys() & made.inputs:
            self._compare(self.steps[step.inputs[role]], self.found.header.steps[made.inputs[role]])

    def _is_alike(self, code: str, today: str, entries: list[str]) -> bool:
        """Whether the digest `code` is today's for those `entries`, or stands for the same code."""
        return code == today or any(code == old.code_of(entries) != "" for old in self.releases)

    def _is_scored_alike(self, scoring: str, kind: str) -> bool:
        today = scoring_code()
        return scoring == today.digest or (
            is_as_released(today) and any(scoring == old.scoring_of(kind) for old in self.releases)
        )

    def why_not(
        self, declared: Mapping[str, Evaluation], epochs: list[str], splits: list[str]
    ) -> str:
        """Why the file can't stand in for the run, its code aside; empty if it can."""
        header = self.found.header
        if keys := sorted(set(self.settings), key=len)[:MAX_DIFFERENCES_NAMED]:
            return f"it is of another recipe ({', '.join(keys)[:200]})"
        for name in (name for name in self.run.steps if name in header.evaluations):
            scored, evaluation = header.evaluations[name], declared[name]
            held = {(metric.epoch, metric.split, metric.name) for metric in scored.metrics}
            needed = [name for name, metric in evaluation.metrics.items() if not metric.added_later]
            wanted = set(product(epochs, splits, needed))
            self.lacking += sorted({metric for _, _, metric in wanted - held})[:1]
            if wanted and not self._is_scored_alike(scored.scoring, evaluation.kind):
                self.has_other_code = True
        return f"it lacks {', '.join(self.lacking)}" if self.lacking else ""

    @property
    def key(self) -> str:
        """Its name in the declarations of `stylebench keep`."""
        codes = {step_id: self.steps[step_id].code for step_id in self.made}
        return self._key_for(codes | {"scoring": scoring_code().digest})

    def key_in(self, release: Release) -> str:
        """Its name in that release's declarations."""
        ids: dict[str, str] = {}
        codes = {}
        for step in (step for step in self.steps.values() if step.id in self.made):
            inputs = {role: ids[source] for role, source in step.inputs.items()}
            ids[step.id] = release.id_of(step.model_copy(update={"inputs": inputs}))
            codes[ids[step.id]] = release.code_of(step.modules)
        return self._key_for(codes)

    def _key_for(self, codes: dict[str, str]) -> str:
        return f"run/{digest([file_digest(self.found.path), [codes[s] for s in sorted(codes)]])}"

    def as_planned(self) -> tuple[Run, dict[str, Step], dict[str, Provenance]]:
        """The file's run, and its steps with their provenance, under ids apart from the store's."""
        new: dict[str, Step] = {}
        provenance: dict[str, Provenance] = {}
        checksum = file_digest(self.found.path)
        for step in (step for step in self.steps.values() if step.id in self.made):
            made, inputs = self.made[step.id], {r: new[s].id for r, s in step.inputs.items()}
            # Files from one machine share its data and stylizer, and each has its own run.
            is_of_the_run = step.id == self.run.train or "train" in inputs
            name = digest([step.id, inputs, made.model_dump_json(exclude={"inputs"})])
            name = digest([name, checksum]) if is_of_the_run else name
            step_id = f"{step.kind}/{step.label}{IMPORTED}{name}"
            new[step.id] = step.model_copy(update={"id": step_id, "inputs": inputs})
            kept = self.found.header.kept if step.id == self.run.train else []
            provenance[step_id] = Provenance(**made.model_dump(mode="json"), kept=kept)
        steps = {name: new[step_id].id for name, step_id in self.run.steps.items()}
        of_the_file = {"steps": steps, "file": self.found.path, "checksum": checksum}
        run = self.run.model_copy(update=of_the_file)
        return run, {step.id: step for step in new.values()}, provenance


class Importer:
    def __init__(self, study: Study, resolver: Resolver, is_on: bool) -> None:
        self.study, self.resolver = study, resolver
        self.refused: dict[str, str] = {}
        self.provenance: dict[str, Provenance] = {}  # of the steps in the files that count
        self._files: dict[tuple[str, str, int], list[Found]] = defaultdict(list)
        self._images: dict[str, object] = {}  # each experiment's, in this store or its first file
        # Which of several files counts must depend neither on their names nor on their numbers.
        for found in sorted(find_run_files(self.refused) if is_on else (), key=Found.began):
            header = found.header
            self._files[header.experiment, header.method, header.seed].append(found)
            experiment = study.experiments.get(header.experiment)
            if header.seed not in study.seeds:
                self._refuse(found, f"the study's `seeds` lack {header.seed}")
            elif not experiment or header.method not in experiment.methods:
                self._refuse(found, f"the study has no {header.experiment}/{header.method}")

    def _refuse(self, found: Found, why: str) -> None:
        """Another study's file, in that study's own folder, is no concern of this one."""
        if found.header.study == self.study.name or found.header.study not in found.path.parts:
            self.refused[printable(str(found.path))] = why

    def in_place_of(self, run: Run, builder: Builder) -> Run:
        """The run of the first file that counts, whose steps go to `builder`; or else `run`."""
        chosen, first = run, None
        for found in self._files.get((run.experiment, run.method, run.seed), ()):
            chain = RunChain(builder.assuming(found.sources), run.experiment)
            planned = chain.run(run.method, run.seed, run.steps)
            match = Match(found, planned, chain.builder.steps, self.resolver.history.releases)
            splits = chain.experiment.data.test_splits(self.study.data_dir)
            why = match.why_not(chain.evaluations, chain.epochs, splits)
            why = why or self._other_images(match)
            if why or (match.has_other_code and not self._is_kept(match)):
                self._refuse(found, why or OTHER_CODE)
            elif first and list(first.header.metrics()) != list(found.header.metrics()):
                other = printable(str(first.path))
                self._refuse(found, f"{other} holds this run with other results, and began earlier")
            elif not (has_record(run.train) or first):
                first = found
                chosen, steps, provenance = match.as_planned()
                builder.steps |= steps
                self.provenance |= provenance
                if match.has_other_code and match.key not in self.resolver.targets:
                    if old_key := self._earlier_key(match):
                        self.resolver.rename_kept_file(old_key, match.key, chosen.train)
                    else:
                        self.resolver.kept_files[match.key] = chosen.train
        return chosen

    def _is_kept(self, match: Match) -> bool:
        is_declared = match.key in self.resolver.targets or self._earlier_key(match)
        return bool(is_declared or self.resolver.is_harmless)

    def _earlier_key(self, match: Match) -> str:
        """The key under which an earlier release was told to keep the file, if that still holds."""
        keys = map(match.key_in, match.releases) if is_as_released(scoring_code()) else ()
        return next((key for key in keys if key in self.resolver.targets), "")

    def _other_images(self, match: Match) -> str:
        """Runs are compared image by image, so an experiment's must have one order of labels."""
        header, data = match.found.header, match.steps[match.run.train].inputs["data"]
        labels = {name: split.labels for name, split in header.splits.items()}
        images = match.made[data].stats.get("train"), labels
        if header.experiment not in self._images:
            own = _stored_images(self.resolver.targets.get(data, data))
            self._images[header.experiment] = own or images
        is_alike = images == self._images[header.experiment]
        return "" if is_alike else "it has other images than the experiment's other runs"


def _stored_images(data: str) -> tuple[int, dict[str, list[int]]] | None:
    """How many training images this store's data step has, and each test split's labels."""
    with suppress(StylebenchError):
        arrays, _ = tensor_file.read(
            result_of(data), "numpy", "data", lambda key: key.endswith("/labels")
        )
        labels = {key.removesuffix("/labels"): own.tolist() for key, own in arrays.items()}
        return len(labels.pop("train")), labels
    return None
