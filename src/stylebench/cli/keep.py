"""Keep a study's runs after a change of code that you declare harmless."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from datetime import date

from stylebench.cli.study_arguments import add_study, study_from
from stylebench.errors import StylebenchError
from stylebench.plan.graph import plan_study
from stylebench.plan.inputs import last_change
from stylebench.store.aliases import Aliases, Declaration
from stylebench.store.history import changed_modules, steps_before_the_change
from stylebench.store.record import Record, has_record
from stylebench.store.step import Step


def add_arguments(parser: ArgumentParser) -> None:
    add_study(parser)
    parser.add_argument("--reason", required=True, help="why no result changes; shown with them")


def _record_if_alike(earlier: Step, step: Step) -> Record | None:
    if earlier.settings == step.settings:
        return Record.latest(earlier.id)
    # ImageNet's fingerprint may be of another kind. The files are the same if none is newer.
    is_of_the_folder = step.kind == "packed" and earlier.source_paths == step.source_paths
    if is_of_the_folder and earlier.settings["data"] == step.settings["data"]:
        record = Record.latest(earlier.id)
        if record and last_change(step.source_paths["source"]) < record.started.timestamp():
            return record
    return None


def run(arguments: Namespace) -> None:
    if not (reason := " ".join(arguments.reason.split())):
        raise StylebenchError("--reason is empty. Say why the change is harmless.")
    study, kept = study_from(arguments), Aliases.load()
    before, declared = steps_before_the_change(plan_study(study)), kept.targets
    found: dict[str, str] = {}
    modules: set[str] = set()

    def resolve_alias(step: Step) -> str:
        if step.id in declared or has_record(step.id):
            return declared.get(step.id, step.id)
        for earlier in before:
            if (earlier.kind, earlier.inputs) != (step.kind, step.inputs) or earlier.id == step.id:
                continue
            if (record := _record_if_alike(earlier, step)) is not None:
                found[step.id] = earlier.id
                modules.update(changed_modules(step, record))
        return found.get(step.id, step.id)

    plan_study(study, resolve_alias)
    if not found:
        print("Nothing to keep: no step is due for a change of code alone.")
        return
    kept.declarations.append(Declaration(day=date.today(), reason=reason, steps=found))
    kept.save()
    kinds = Counter(step.partition("/")[0] for step in found)
    print(f"Aliases {', '.join(f'{count} {kind}' for kind, count in kinds.items())} step(s).")
    print(f"Their code differs in: {', '.join(sorted(modules))}.")
