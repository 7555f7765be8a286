"""Keep a study's runs after a change of code that you declare harmless."""

from argparse import ArgumentParser, Namespace
from collections import Counter

from stylebench.cli.study_arguments import add_study, study_from
from stylebench.errors import StylebenchError
from stylebench.plan.graph import plan_study
from stylebench.plan.upgrade import Resolver
from stylebench.store.history import changed_modules, steps_before_the_change


def add_arguments(parser: ArgumentParser) -> None:
    add_study(parser)
    parser.add_argument("--reason", required=True, help="why no result changes; shown with them")


def run(arguments: Namespace) -> None:
    if not (reason := " ".join(arguments.reason.split())):
        raise StylebenchError("--reason is empty. Say why the change is harmless.")
    plan = plan_study(study_from(arguments))
    before = steps_before_the_change(plan.starts, plan.reported, plan.steps.values())
    names = {name for step in before for name in (step.id, step.code)}
    resolver = Resolver(lambda record: record.step.id in names or record.step.code in names)
    plan_study(plan.study, resolver)
    resolver.save(reason)
    if resolver.kept_files:
        print(f"Counted {len(resolver.kept_files)} run file(s) that other code made.")
    if not resolver.kept:
        print("No step of this store is due for a change of code alone.")
        return
    kinds = Counter(step.kind for step, _ in resolver.kept.values())
    examples = {(step.code, old.step.code): (step, old) for step, old in resolver.kept.values()}
    modules = {name for pair in examples.values() for name in changed_modules(*pair)}
    print(f"Kept {', '.join(f'{count} {kind}' for kind, count in kinds.items())} step(s).")
    print(f"Their code differs in: {', '.join(sorted(modules))}.")
