"""From a study to its plan: every method is trained, and evaluated as the results ask."""

import logging
import os
import subprocess
import sys
from collections import defaultdict
from functools import cache

from stylebench.files import READ_ONLY
from stylebench.plan.builder import Builder
from stylebench.plan.inputs import Missing
from stylebench.plan.plan import FigureInputs, Plan, Run
from stylebench.plan.run_chain import RunChain
from stylebench.plan.upgrade import Resolver
from stylebench.spec.declarations import DRAWINGS, MAIN, FigureSettings
from stylebench.spec.study import Study
from stylebench.spec.style import BankSettings
from stylebench.store.code import SOURCE_ROOT, text_digest
from stylebench.store.fingerprints import digest, file_digest
from stylebench.store.repair import repair

DRAWN_STYLES = 5
# Editing any of these makes the reports due.
REPORT_CODE = ("report/**/*", "tracking/*", "steps/*", "evaluate/*", "spec/evaluations.py")

log = logging.getLogger(__name__)


def plan_study(study: Study, resolver: Resolver | None = None) -> Plan:
    """Without a `resolver` of the caller's, it also carries over what the last release stored."""
    plan = _plan(Builder(study, used := resolver or Resolver()))
    if resolver or READ_ONLY.get():
        return plan
    if used.unread:
        log.warning("Reading the images again, to see whether the earlier runs still hold.")
        job = [sys.executable, "-m", "stylebench.runner", str(plan.save(plan.snapshot))]
        subprocess.run([*job, ",".join(used.unread), f"--threads={min(8, os.cpu_count() or 1)}"])
        plan = _plan(Builder(study, used := Resolver()))
    if used.upgraded:
        log.warning("%d step(s) of an earlier release are carried over.", len(used.upgraded))
        used.save()
    repair(plan.steps)
    return plan


def _plan(builder: Builder) -> Plan:
    study = builder.study
    chains, missing = {}, {}
    for name, experiment in study.experiments.items():
        try:
            chains[name] = RunChain(builder, experiment, published=name in study.recipes)
        except Missing as error:
            missing[name] = str(error)
    if not chains:
        raise Missing(" ".join(dict.fromkeys(missing.values())))

    # Each figure shows the first of its experiments that has all its inputs.
    shown = {
        name: experiment
        for name, figure in study.figures.items()
        for experiment in reversed(figure.experiments)
        if all(m.experiment in chains for m in figure.measures(experiment).values())
        and experiment in chains
    }
    wanted = _wanted_evaluations(study, shown)
    runs = [
        _run(chain, name, method, seed, wanted[name, method])
        for name, chain in chains.items()
        for method in chain.experiment.methods
        for seed in study.seeds
    ]
    return Plan(
        study=study,
        runs=runs,
        missing=missing,
        figures={n: _drawn(study.figures[n], e, chains[e], runs) for n, e in shown.items()},
        samples=_samples(chains[MAIN]) if study.main else None,
        report_code=_report_code(),
        steps=builder.steps,  # last, when the arguments above have added theirs
    )


@cache
def _report_code() -> str:
    files = sorted(f for name in REPORT_CODE for f in SOURCE_ROOT.glob(f"stylebench/{name}"))
    read = {".py": text_digest, ".html": file_digest, ".css": file_digest}
    return digest([read[file.suffix](file) for file in files if file.suffix in read])


def _wanted_evaluations(study: Study, shown: dict[str, str]) -> dict[tuple[str, str], set[str]]:
    """By experiment and method."""
    wanted: dict[tuple[str, str], set[str]] = defaultdict(set)
    offered = {name: experiment.metrics for name, experiment in study.experiments.items()}
    for _, measure in study.measures():
        wanted[measure[:2]].add(offered[measure.experiment][measure.metric])
    for name, experiment in shown.items():
        figure = study.figures[name]
        for measure in figure.measures(experiment).values():
            wanted[measure[:2]].update(DRAWINGS[figure.draw].evaluations)
    for name, settings in study.experiments.items():
        for evaluation in settings.evaluations().values():
            is_standard = study.main and evaluation.tables
            for method in evaluation.methods or (settings.methods if is_standard else ()):
                wanted[name, method].add(evaluation.name)
    return wanted


def _run(chain: RunChain, experiment: str, method: str, seed: int, wanted: set[str]) -> Run:
    steps = {"train": chain.train(method, seed)}
    for name in sorted((wanted | {"clean"}) - {"train"}):
        steps[name] = chain.evaluation(name, method, seed, steps["train"])
    return Run(experiment=experiment, method=method, seed=seed, steps=steps)


def _drawn(
    figure: FigureSettings, experiment: str, chain: RunChain, runs: list[Run]
) -> FigureInputs:
    drawing, seeds = DRAWINGS[figure.draw], chain.builder.study.seeds
    named = {"data": chain.data}
    for need in drawing.needs:
        if need in ("in_data", "out_of_data"):
            bank = BankSettings.model_validate({"size": DRAWN_STYLES, "source": need})
            named[need] = chain.bank(bank, seeds[0])
        else:
            named[need] = getattr(chain.style, need)
    methods = {measure[:2] for measure in figure.measures(experiment).values()}
    scored = ("clean",) if set(drawing.evaluations) - {"train"} else ()
    of_runs = [
        run.steps[name]
        for run in runs
        if (run.experiment, run.method) in methods and (drawing.every_seed or run.seed == seeds[0])
        for name in (*drawing.evaluations, *scored)
    ]
    return FigureInputs(experiment=experiment, named=named, of_runs=of_runs)


def _samples(chain: RunChain) -> FigureInputs:
    seed, experiment = chain.builder.study.seeds[0], chain.experiment
    named = {"data": chain.data, "stylizer": chain.style.stylizer}
    named["distances"] = chain.style.distances
    named["bank"] = chain.bank(experiment.style.bank, seed)
    for name, method in experiment.methods.items():
        if "bank" in method.needs:
            named[f"bank of {name}"] = chain.bank(experiment.bank_of(name), seed)
    return FigureInputs(experiment=MAIN, named=named)
