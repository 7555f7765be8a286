"""Keep a study's runs after a change of code that you declare harmless."""

from argparse import ArgumentParser, Namespace
from collections import Counter

from stylebench.cli.study_arguments import add_study, study_from
from stylebench.errors import StylebenchError
from stylebench.plan.graph import plan_study
from stylebench.plan.upgrade import Resolver
from stylebench.runner.open_store import open_store
from stylebench.store.aliases import Aliases
from stylebench.store.history import steps_before_the_change
from stylebench.store.record import Record
from stylebench.store.step import Step


def add_arguments(parser: ArgumentParser) -> None:
    add_study(parser)
    parser.add_argument("--reason", required=True, help="why no result changes; shown with them")


def run(arguments: Namespace) -> None:
    if not (reason := " ".join(arguments.reason.split())):
        raise StylebenchError("--reason is empty. Say why the change is harmless.")
    plan = open_store(study_from(arguments))
    before = steps_before_the_change(plan.starts, plan.reported, plan.steps.values())
    # Steps of other seeds and settings count too, if the very same code made them.
    ids, codes = {step.id for step in before}, set(map(_code_of, before))
    # A step that was carried over has an earlier release's digest for that same code.
    carried = map(Record.latest, ids & Aliases.load().carried_over)
    codes |= {_code_of(record.step) for record in carried if record}
    resolver = Resolver(lambda record: record.step.id in ids or _code_of(record.step) in codes)
    plan_study(plan.study, resolver)
    resolver.save(reason)
    if resolver.kept_files:
        print(f"Counted {len(resolver.kept_files)} run file(s) that other code made.")
    if not resolver.kept:
        print("No step of this store is due for a change of code alone.")
        return
    kinds = Counter(step.kind for step, _ in resolver.kept.values())
    examples = {(_code_of(new), old.step.code): (new, old) for new, old in resolver.kept.values()}
    modules = {name for pair in examples.values() for name in resolver.history.code_changes(*pair)}
    print(f"Kept {', '.join(f'{count} {kind}' for kind, count in kinds.items())} step(s).")
    print(f"Their code differs in: {', '.join(sorted(modules))}.")


def _code_of(step: Step) -> tuple[str, ...]:
    """Released code has one digest for all steps, so the entry points belong to it."""
    return step.code, *step.modules
