"""Keep a study's runs after a change of code that you declare harmless."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from datetime import date

from stylebench.cli.study_arguments import add_study, study_from
from stylebench.errors import StylebenchError
from stylebench.plan.graph import plan_study
from stylebench.plan.history import History
from stylebench.plan.kept import Declaration, Kept
from stylebench.plan.record import has_record
from stylebench.plan.steps import Step


def add_arguments(parser: ArgumentParser) -> None:
    add_study(parser)
    parser.add_argument("--reason", required=True, help="why no result changes; shown with them")


def run(arguments: Namespace) -> None:
    if not (reason := " ".join(arguments.reason.split())):
        raise StylebenchError("--reason is empty. Say why the change is harmless.")
    kept, history, found = Kept.load(), History(), {}
    declared = kept.stand_ins

    def stand_in(step: Step) -> str:
        if step.id in declared or has_record(step.id):
            return declared.get(step.id, step.id)
        if earlier := history.stand_in(step):
            found[step.id] = earlier
        return earlier or step.id

    plan_study(study_from(arguments), stand_in)
    if not found:
        print("Nothing to keep: no step is due for a change of code alone.")
        return
    kept.declarations.append(Declaration(day=date.today(), reason=reason, steps=found))
    kept.save()
    kinds = Counter(step.partition("/")[0] for step in found)
    print(f"Kept {', '.join(f'{count} {kind}' for kind, count in kinds.items())} step(s).")
