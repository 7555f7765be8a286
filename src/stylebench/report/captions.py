"""Words for captions: at what scale results were measured, and what they were made from."""

from collections.abc import Iterable, Iterator

from stylebench.plan.plan import Plan
from stylebench.sources.listing import printable
from stylebench.spec.data import OWN
from stylebench.spec.experiment import Experiment
from stylebench.store.aliases import Aliases
from stylebench.store.failures import failure_in
from stylebench.store.layout import LOG, folder_of
from stylebench.store.record import Record, has_record, is_finished
from stylebench.store.step import Step

# The papers' shortest schedule.
FULL_EPOCHS = 100


def scale_of(plan: Plan, names: Iterable[str]) -> str:
    """One sentence for each of the experiments `names`, less those that would repeat."""
    sentences = (_scale(plan, name) for name in names if name not in plan.missing)
    return " ".join(dict.fromkeys(sentences))


def _scale(plan: Plan, name: str) -> str:
    experiment = plan.study.experiments[name]
    model, style, extent = experiment.model, experiment.style, experiment.data.extent
    trainings = [run.train for run in plan.runs if run.experiment == name]
    data = [plan.steps[train].inputs["data"] for train in trainings[:1]]
    images = Record.load(data[0]).stats if data and has_record(data[0]) else extent._asdict()
    hardware = sorted({Record.load(train).hardware for train in trainings if has_record(train)})
    scale = " (black is {:g}, white {:g})".format(*images["range"]) if "range" in images else ""
    network = model.name + (f" of width {model.width}" if model.width else "")
    network += f" with {model.blocks} block(s) a stage" if model.blocks else ""
    return (
        f"{'Reduced study' if _is_reduced(experiment) else 'Scale'}: {experiment.data.title}, "
        f"{images['train']:,} training and {images['test']:,} test images{scale}, {network}, "
        f"{experiment.training.epochs}-epoch schedule, {style.stylizer} "
        f"{style.encoder.architecture} stylizer at {style.depth} and {style.size or extent.side} px"
        + (f", on {' and '.join(hardware)}." if hardware else ".")
    )


def _is_reduced(experiment: Experiment) -> bool:
    data, model = experiment.data, experiment.model
    small_data = data.name == "digits" or data.extent != data.whole
    small_network = model.name in ("convnet", "quicknet") or bool(model.width or model.blocks)
    return small_data or small_network or experiment.training.epochs < FULL_EPOCHS


def outside_styles(plan: Plan, steps: Iterable[Step]) -> dict[str, list[int]]:
    """The sets that lent out-of-data styles to `steps`, each with the sizes of its banks."""
    sizes: dict[str, set[int]] = {}
    for step in steps:
        if step.kind == "bank" and step.settings["bank"]["source"] == "out_of_data":
            source = plan.steps[step.inputs["data"]].label
            sizes.setdefault(source, set()).add(step.settings["bank"]["size"])
    return {source: sorted(own) for source, own in sizes.items()}


def stylizer_file(step: Step) -> str:
    name, checksum = printable(step.source_paths["stylizer"].name), step.settings["source"]
    return f"the file {name}, SHA-256 {checksum[:12]}"


def stand_ins(steps: Iterable[Step]) -> Iterator[str]:
    """Yields a phrase for each input among `steps` that may or may not be the authors' own."""
    for step in steps:
        if step.kind == "distances" and (file := step.source_paths.get("distances")):
            name, checksum = printable(file.name), step.settings["source"][:12]
            yield f"class distances from the file {name}, SHA-256 {checksum}"
        elif step.kind == "distances":
            scale = "standardised" if "standardised" in step.settings else "[0, 1]"
            yield f"class distances computed here, on {scale} images"
        elif step.kind == "data" and step.label == "caltech256":
            folder = step.source_paths.get("train")
            by = f"the folder {printable(folder.name)}" if folder else "our seed, not the authors'"
            yield f"Caltech-256 split by {by}"


def sources_of(plan: Plan, step_ids: Iterable[str]) -> str:
    """The choices that were made for the user, and what the user declared."""
    steps, sentences = plan.lineage(step_ids), []
    for step in steps:
        if step.kind == "adain":
            sentences.append("The style network is the published AdaIN one.")
        elif step.kind == "imported":
            sentences.append(f"The stylizer was not trained here: it is {stylizer_file(step)}.")
        elif step.kind == "student" and has_record(step.id):
            sentences.append(
                "The distilled stylizer is {student_db:.1f} dB from the exact one, and "
                "{cropped_db:.1f} dB on crops.".format(**Record.load(step.id).stats)
            )
        elif step.kind == "decoder":
            sentences.append(
                f"The decoder was trained on {_source(plan.steps[step.inputs['data']].label)}."
            )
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
    return " ".join(dict.fromkeys(sentences))


def why_unfinished(plan: Plan, step_ids: Iterable[str]) -> str:
    """Empty when all are finished."""
    left = [step for step in step_ids if not is_finished(plan.steps[step])]
    for step in plan.lineage(left):
        if not is_finished(step) and (message := failure_in(log := folder_of(step.id) / LOG)):
            return f"failed: {message.splitlines()[0]} Log: {log.as_posix()}"
    return "not finished" if left else ""


def unfinished_runs(plan: Plan) -> str:
    left = [
        f"{'' if plan.study.main else f'{r.experiment} '}{r.method} seed {r.seed}"
        for r in plan.runs
        if why_unfinished(plan, r.steps.values())
    ]
    return f"Not finished, and left out in whole or in part: {', '.join(left)}." if left else ""


def standard_caption(plan: Plan) -> str:
    """For the standard results of a study of one experiment."""
    own = [step for run in plan.runs for step in run.steps.values()]
    sentences = [
        scale_of(plan, plan.study.experiments),
        sources_of(plan, own),
        unfinished_runs(plan),
    ]
    return " ".join(filter(None, sentences))


def decoder_quality(records: Iterable[Record]) -> list[str]:
    text = (
        "On the first training images of {data}{unseen}, the decoder "
        "reconstructs at {reconstruction_db:.1f} dB, where the best constant picture scores "
        "{constant_db:.1f} dB. Of its transfers, {content_kept:.0%} are nearest to their own "
        "content image, and their style loss is {style_loss_ratio:.2f} of what it was before."
    )
    of_stylizers = (record for record in records if record.step.kind == "stylizer")
    sentences = (
        text.format(
            data=_source(r.step.label.partition("-")[0]),
            # What a user's file was trained on is not known.
            unseen=", which it never trained on" * ("imported/" not in r.step.inputs["decoder"]),
            **r.stats,
        )
        for r in of_stylizers
    )
    return list(dict.fromkeys(sentences))


def _source(label: str) -> str:
    return "the study's folder" if label == OWN else label
