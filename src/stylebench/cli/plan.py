"""Say which runs are done and left and why, what is missing, and the compute needed."""

import textwrap
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator

from huggingface_hub import try_to_load_from_cache

from stylebench.cli.study_arguments import add_study, study_from
from stylebench.plan.graph import plan_study
from stylebench.plan.inputs import OFFICIAL
from stylebench.plan.outputs import space_needed
from stylebench.plan.plan import Plan, Run
from stylebench.sources.catalogue import ARCHIVES
from stylebench.sources.data_dir import find_archive
from stylebench.spec.site import SITE_FILE, Site
from stylebench.store.history import History
from stylebench.store.record import Record, is_finished
from stylebench.store.step import Step

WIDTH = 100


def add_arguments(parser: ArgumentParser) -> None:
    add_study(parser)


def run(arguments: Namespace) -> None:
    print("\n".join(map(_wrapped, _report(plan_study(study_from(arguments))))))


def _wrapped(line: str) -> str:
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    return textwrap.fill(line, WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _report(plan: Plan) -> Iterator[str]:
    history, (rate, basis) = History(), _rate(plan)
    for name in plan.study.experiments:
        if name in plan.missing:
            yield f"{name}: can't run, since {plan.missing[name]}"
            continue
        runs = [run for run in plan.runs if run.experiment == name]
        done = sum(not _left(plan, [run]) for run in runs)
        yield f"{name}: {done} of {len(runs)} runs done; {_compute(_left(plan, runs), rate)} left"
        yield from _by_state(plan, history, runs)
    left = _left(plan, plan.runs)
    done = sum(not _left(plan, [run]) for run in plan.runs)
    yield ""
    yield from _downloads(plan, left)
    yield from filter(None, [space_needed(left)])
    yield f"In all: {done} of {len(plan.runs)} runs done; {_compute(left, rate)} left."
    yield (
        "Steps that experiments share, such as a decoder, count in each of their lines and once in "
        "all. The operations are counted from the networks' layers, the images and the epochs. "
        + basis
    )


def _left(plan: Plan, runs: list[Run]) -> list[Step]:
    """The unfinished steps that `runs` wait for."""
    left: dict[str, Step] = {}
    waiting = [step for run in runs for step in run.steps.values()]
    while waiting:
        if (step := plan.steps[waiting.pop()]).id not in left and not is_finished(step):
            left[step.id] = step
            waiting += step.inputs.values()
    return list(left.values())


def _by_state(plan: Plan, history: History, runs: list[Run]) -> Iterator[str]:
    states: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for one in runs:
        due = [
            (name, plan.steps[s]) for name, s in one.steps.items() if not is_finished(plan.steps[s])
        ]
        state = f"{due[0][0]} is due ({history.why_due(plan.steps, due[0][1])})" if due else "done"
        states[state][one.method].append(one.seed)
    for state, methods in states.items():
        names = [
            name
            if len(own) == len(plan.study.seeds)
            else f"{name} (seed {', '.join(map(str, own))})"
            for name, own in methods.items()
        ]
        yield f"  {state}: {', '.join(names)}"


def _downloads(plan: Plan, left: list[Step]) -> Iterator[str]:
    absent = set()
    for step in left:
        source = step.settings.get("source")
        if source == OFFICIAL and not find_archive(plan.study.data_dir, step.label):
            absent.add(f"{ARCHIVES[step.label][0]} into {plan.study.data_dir}")
        elif source == "hub":
            repository = f"timm/{step.settings['encoder']['architecture']}.tv_in1k"
            if not isinstance(try_to_load_from_cache(repository, "model.safetensors"), str):
                absent.add(f"{repository} from the Hugging Face hub")
    if absent:
        yield f"Not on this machine, and to be downloaded: {'; '.join(sorted(absent))}."


def _rate(plan: Plan) -> tuple[float, str]:
    """GFLOP a second on one device, and where that figure is from."""
    trained = [s for s in plan.steps.values() if s.kind == "train" and is_finished(s)]
    if not trained:
        tflops = Site.load().tflops
        return 1000 * tflops, (
            f"The hours assume {tflops:g} TFLOP/s a GPU (`tflops` in {SITE_FILE}); that is not "
            "measured, and a CPU is hundreds of times slower. Finished runs will replace it."
        )
    records = [Record.load(step.id) for step in trained]
    rate = _gflop(trained) / sum(record.seconds * record.processes for record in records)
    hardware = " and ".join(sorted({record.hardware for record in records}))
    return rate, (
        f"The hours use {rate / 1000:.3g} TFLOP/s, measured on this study's {len(trained)} "
        f"finished trainings on {hardware}."
    )


def _gflop(steps: list[Step]) -> float:
    return sum(step.request.gflop for step in steps if step.request)


def _compute(steps: list[Step], rate: float) -> str:
    if not steps:
        return "nothing"
    gflop = _gflop(steps)
    return f"{_rounded(gflop / 1e6)} PFLOP, about {_rounded(gflop / rate / 3600)} device-hours"


def _rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"
