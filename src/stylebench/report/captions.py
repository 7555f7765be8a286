"""Words for captions: at what scale results were measured, and what they were made from."""

import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any

from stylebench.plan.plan import Plan
from stylebench.report.provenance import input_checksums
from stylebench.report.tuning import choices_in
from stylebench.sources.corruptions import PUBLISHED
from stylebench.sources.domains import TARGET_MEAN
from stylebench.sources.listing import printable
from stylebench.spec.data import OWN, DataSettings
from stylebench.spec.declarations import MAIN
from stylebench.spec.experiment import Experiment
from stylebench.store.aliases import Aliases
from stylebench.store.failures import failure_in
from stylebench.store.layout import LOG, folder_of
from stylebench.store.step import Step
from stylebench.style.verdict import Quality

# The papers' shortest schedule.
FULL_EPOCHS = 100
MAX_RUNS_NAMED = 30


def joined(*sentences: str) -> str:
    """Return the sentences as one text, without those that are empty or repeated."""
    return " ".join(dict.fromkeys(filter(None, sentences)))


def estimate_text(mean: float, ci95: float = math.nan, style: str = "z.1f") -> str:
    """Return "mean ± ci95", leaving out whichever is NaN."""
    if math.isnan(mean):
        return ""
    return f"{mean:{style}}" + ("" if math.isnan(ci95) else f" ± {ci95:{style.lstrip('+')}}")


def scale_of(plan: Plan, names: Iterable[str]) -> str:
    """Return a sentence on the data, network, schedule and hardware of each named experiment."""
    planned = {run.experiment for run in plan.runs}
    names = [name for name in dict.fromkeys(names) if name in planned]
    alike: dict[tuple[str, str], dict[str, None]] = {}
    for opening, data, recipe in (_scale(plan, name) for name in names):
        alike.setdefault((opening, recipe), {})[data] = None
    sentences = (
        f"{opening}: {'; '.join(sets)}{'; each with' if len(sets) > 1 else ','} {recipe}"
        for (opening, recipe), sets in alike.items()
    )
    return joined(*sentences, choices_in(plan, names))


def _scale(plan: Plan, name: str) -> tuple[str, str, str]:
    """Return the opening words, those on the data, and those on how it was trained on."""
    experiment = plan.study.experiments[name]
    model, style, extent = experiment.model, experiment.style, experiment.data.extent
    trainings = [run.train for run in plan.runs if run.experiment == name]
    data = next(
        filter(plan.has_provenance, (plan.steps[train].inputs["data"] for train in trainings)), ""
    )
    images = extent._asdict() | (plan.provenance(data).stats if data else {})
    hardware = sorted(
        {plan.provenance(train).hardware for train in trainings if plan.has_provenance(train)}
    )
    is_deep = isinstance(images.get("range"), list)
    scale = " (black is {:g}, white {:g})".format(*images["range"]) if is_deep else ""
    network = model.name + (f" of width {model.width}" if model.width else "")
    network += f" with {model.blocks} block(s) a stage" if model.blocks else ""
    origin = f"the file {printable(model.weights.name)}" if model.weights else "pretrained weights"
    untuned = " as its file initialises it" if model.file else " trained from scratch"
    network += f" fine-tuned from {origin}" if model.is_pretrained else untuned
    stylizer = f"{style.stylizer} {style.encoder.architecture} stylizer at {style.depth}"
    has_stylizer = "stylizer" in experiment.style_files or any(
        "stylizer" in step.inputs
        for step in plan.lineage(
            s for r in plan.runs if r.experiment == name for s in r.steps.values()
        )
    )
    return (
        "Reduced study" if _is_reduced(experiment) else "Scale",
        f"{experiment.data.title}, {images['train']:,} training and {images['test']:,} test "
        f"images{scale}{_domains(experiment.data, images)}",
        f"{network}, {experiment.training.epochs}-epoch schedule"
        + (
            f", {stylizer} and {style.size or extent.side} px"
            if has_stylizer
            else f" at {extent.side} px"
        )
        + (f", on {' and '.join(hardware)}." if hardware else "."),
    )


def _domains(data: DataSettings, images: Mapping[str, Any]) -> str:
    """Return the words on a folder's source domains and named test sets, if it has any."""
    sources = data.listed.sources if data.listed else ()
    tests = (f"{n} ({images[n]:,})" if n in images else n for n in data.named_tests)
    return (
        (f" of {' + '.join(sources)}" if sources else "")
        + (f", also tested on {', '.join(tests)}" if data.named_tests else "")
        + (f" ({TARGET_MEAN} weighs these equally)" if data.means else "")
    )


def _is_reduced(experiment: Experiment) -> bool:
    data, model = experiment.data, experiment.model
    small_data = data.name == "digits" or data.extent != data.whole
    small_network = model.name in ("convnet", "quicknet") or bool(model.width or model.blocks)
    is_short = experiment.training.epochs < FULL_EPOCHS and not model.is_pretrained
    return small_data or small_network or is_short


def outside_styles(plan: Plan, steps: Iterable[Step]) -> dict[str, list[int]]:
    """Return the sizes of the out-of-data style banks among `steps`, by their source data set."""
    sizes: dict[str, set[int]] = {}
    for step in steps:
        if step.kind == "bank" and step.settings["bank"]["source"] == "out_of_data":
            source = step.dataset
            sizes.setdefault(source, set()).add(step.settings["bank"]["size"])
    return {source: sorted(found) for source, found in sizes.items()}


def stylizer_file(step: Step) -> str:
    name, checksum = printable(step.source_paths["stylizer"].name), step.settings["source"]
    kind = "stylebench's own file" if step.settings.get("shipped") else "the file"
    return f"{kind} {name}, SHA-256 {checksum[:12]}"


def stand_ins(steps: Iterable[Step]) -> Iterator[str]:
    """Yields a phrase for each input among `steps` that may or may not be the authors' own."""
    for step in steps:
        if step.kind == "distances" and (file := step.source_paths.get("distances")):
            name, checksum = printable(file.name), step.settings["source"][:12]
            yield f"class distances from the file {name}, SHA-256 {checksum}"
        elif step.kind == "distances":
            scale = "standardised" if "standardised" in step.settings else "[0, 1]"
            yield f"class distances computed here, on {scale} images"
        elif step.kind == "data" and step.dataset == "caltech256":
            folder = step.source_paths.get("train")
            by = f"the folder {printable(folder.name)}" if folder else "our seed, not the authors'"
            yield f"Caltech-256 split by {by}"


def sources_of(plan: Plan, step_ids: Iterable[str]) -> str:
    """Return sentences on where the steps' stylizer and styles came from, and on kept steps."""
    steps, sentences = plan.lineage(step_ids), []
    for step in steps:
        if step.kind == "adain":
            sentences.append("The style network is the published AdaIN one.")
        elif step.kind == "imported":
            sentences.append(f"The stylizer was not trained here: it is {stylizer_file(step)}.")
        elif step.kind == "student" and plan.has_provenance(step.id):
            sentences.append(
                "The distilled stylizer is {student_db:.1f} dB from the exact one, and "
                "{cropped_db:.1f} dB on crops.".format(**plan.provenance(step.id).stats)
            )
        elif step.kind == "corrupted":
            sentences.append(_corruptions_sentence(step))
        elif step.kind == "decoder":
            source = _source(step.dataset)
            verb = "was" if plan.has_provenance(step.id) else "is to be"
            sentences.append(f"The decoder {verb} trained on {source}.")
    sentences += (f"{phrase[0].upper()}{phrase[1:]}." for phrase in stand_ins(steps))
    for source, sizes in outside_styles(plan, steps).items():
        sentences.append(f"Out-of-data banks of {', '.join(map(str, sizes))} are from {source}.")
    ids = {step.id for step in steps}
    for kept in Aliases.load().by_users:
        if count := len(ids & set(kept.steps.values())):
            sentences.append(
                f"{count} step(s) predate a code change that was declared harmless on {kept.day}: "
                f"{kept.reason.rstrip('.')}."
            )
    imported = {run.train for run in plan.runs if run.file} & ids
    if imported:
        sentences.append(f"{len(imported)} run(s) are from run files.")
    for reason in (reason for step in sorted(imported) for reason in plan.provenance(step).kept):
        sentences.append(f"Some predate a code change that was declared harmless: {reason}.")
    return joined(*sentences, mixed_inputs(plan, steps))


def _corruptions_sentence(step: Step) -> str:
    images = f"up to {step.settings['images']:,} images of each split"
    if step.settings["source"]:
        return f"The corruptions of test are the published {PUBLISHED[step.dataset]}, on {images}."
    return (
        f"The corruptions were made here, on {images}, with ImageNet-C's strengths; "
        "they are not comparable with results on the published files."
    )


def kept_reasons(steps: Iterable[Step]) -> list[str]:
    """Return the reasons that were given to `stylebench keep` for any of the steps."""
    ids = {step.id for step in steps}
    return [kept.reason for kept in Aliases.load().by_users if ids & set(kept.steps.values())]


def mixed_inputs(plan: Plan, steps: Iterable[Step]) -> str:
    """Return a sentence for each stylizer or data set of which an experiment's runs, among
    `steps`, read more than one version, as runs from two machines may."""
    finished = {
        step.id: input_checksums(plan, step) for step in steps if plan.has_provenance(step.id)
    }
    seeds: dict[tuple[str, str, str], dict[str, set[int]]] = {}
    for run in (run for run in plan.runs if run.train in finished):
        for step in plan.lineage(step for step in run.steps.values() if step in finished):
            for role in finished.get(step.id, {}).keys() & step.inputs:
                source = plan.steps[step.inputs[role]]
                versions = seeds.setdefault((run.experiment, source.kind, source.label), {})
                versions.setdefault(finished[step.id][role], set()).add(run.seed)
    sentences = []
    for (experiment, kind, label), versions in seeds.items():
        what = "stylizers" if kind in ("stylizer", "student") else f"versions of {_source(label)}"
        each = (
            f"{sha[:8]} (seed {', '.join(map(str, sorted(of)))})" for sha, of in versions.items()
        )
        if len(versions) > 1:
            runs = "The runs" if plan.study.main else f"The runs of {experiment}"
            sentences.append(f"{runs} used {len(versions)} different {what}: {', '.join(each)}.")
    return joined(*sentences)


def why_unfinished(plan: Plan, step_ids: Iterable[str]) -> str:
    """Return the first failure behind the steps, or "not finished"; "" if all are finished."""
    left = [step for step in step_ids if not plan.is_finished(step)]
    for step in plan.lineage(left):
        if not plan.is_finished(step.id) and (
            message := failure_in(log := folder_of(step.id) / LOG)
        ):
            return f"failed: {message.splitlines()[0]} Log: {log.as_posix()}"
    return "not finished" if left else ""


def unfinished_runs(plan: Plan, experiments: Container[str]) -> str:
    """Return a sentence that names the experiments' unfinished runs, or "" if there are none."""
    runs = [run for run in plan.runs if run.experiment in experiments]
    blocked = sum(run.experiment in experiments for run in plan.blocked)
    left = [
        f"{'' if plan.study.main else f'{r.experiment} '}{r.method} seed {r.seed}"
        for r in runs
        if why_unfinished(plan, r.steps.values())
    ]
    if len(left) > MAX_RUNS_NAMED:
        count, total = len(left) + blocked, len(runs) + blocked
        return f"{count} of {total} runs are not finished, and are left out."
    return f"Not finished, and left out in whole or in part: {', '.join(left)}." if left else ""


def standard_caption(
    plan: Plan, experiments: Sequence[str] = (MAIN,), evaluations: Container[str] = ("clean",)
) -> str:
    """Return what a standard table or chart of those evaluations says about its experiments."""
    runs = (run for run in plan.runs if run.experiment in experiments)
    steps = [step for run in runs for name, step in run.steps.items() if name in evaluations]
    return joined(
        scale_of(plan, experiments), sources_of(plan, steps), unfinished_runs(plan, experiments)
    )


def decoder_quality(plan: Plan) -> list[str]:
    """Return the measured quality of each finished stylizer, in words."""
    made = (s for s in plan.steps.values() if s.kind == "stylizer" and plan.has_provenance(s.id))
    return list(dict.fromkeys(quality_sentence(s, plan.provenance(s.id).stats) for s in made))


def quality_sentence(stylizer: Step, stats: Mapping[str, Any]) -> str:
    data = _source(stylizer.dataset)
    if not isinstance(stats.get("reconstruction_db"), int | float):
        return f"The decoder was not measured on {data}: its judge could not be downloaded."
    # What a user's file was trained on is not known.
    is_from_a_file = stylizer.inputs["decoder"].startswith("imported/")
    unseen = "" if is_from_a_file else ", which it never trained on"
    opening = f"On the first training images of {data}{unseen}, the decoder"
    if all(isinstance(stats.get(name), int | float) for name in Quality._fields):
        return f"{opening} {Quality._make(map(stats.get, Quality._fields)).summary}"
    return (
        f"{opening} reconstructs at {stats['reconstruction_db']:.1f} dB. An earlier release made "
        "it, and checked it only for collapse: whether it keeps objects recognisable, or "
        "transfers more than colour, was not measured."
    )


def _source(label: str) -> str:
    return "the study's folder" if label == OWN else label
