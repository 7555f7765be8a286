"""From a study to its plan: every method is trained, and evaluated as the results ask."""

from collections import defaultdict
from functools import cache
from itertools import product

from stylebench.errors import Missing
from stylebench.plan.builder import Builder
from stylebench.plan.imports import Importer
from stylebench.plan.plan import FigureInputs, Plan, Run
from stylebench.plan.run_chain import RunChain
from stylebench.plan.selection import select
from stylebench.plan.upgrade import Resolver
from stylebench.spec.data import OWN
from stylebench.spec.declarations import DRAWINGS, FigureSettings
from stylebench.spec.study import Study
from stylebench.spec.style import BankSettings
from stylebench.store.code import SOURCE_ROOT
from stylebench.store.fingerprints import digest, file_digest
from stylebench.store.python_files import PythonFile
from stylebench.store.step import IMPORTED

DRAWN_STYLES = 5
# Editing any of these makes the reports due.
REPORT_CODE = ("report/**/*", "tracking/*", "metrics/*", "style/verdict.py", "spec/evaluations.py")


def plan_study(
    study: Study,
    resolver: Resolver | None = None,
    imports: bool = True,
    may_be_blocked: bool = False,
) -> Plan:
    """Returns the study's plan. It writes nothing; `open_store` does that before any job.

    With `imports`, run files stand in for the runs that this store has not trained. A study
    whose runs all wait for missing inputs is refused, unless it `may_be_blocked`.
    """
    plan = _plan(study, resolver or Resolver(), imports)
    if not (plan.runs or may_be_blocked):
        refusals = (f"Not counted: {path}, since {why}." for path, why in plan.refused.items())
        raise Missing(" ".join([*dict.fromkeys(plan.missing.values()), *refusals]))
    return plan


def _plan(study: Study, resolver: Resolver, imports: bool) -> Plan:
    builder, importer = Builder(study, resolver), Importer(study, resolver, imports)
    as_if_here = builder.assuming(dict.fromkeys(["imagenet", OWN], "absent"))
    chains, missing = {}, {}
    for name in study.experiments:
        try:
            chains[name] = RunChain(builder, name)
        except Missing as error:
            chains[name], missing[name] = RunChain(as_if_here, name), str(error)
    # Each figure shows the first of its experiments that has all its inputs.
    shown = {
        name: experiment
        for name, figure in study.figures.items()
        for experiment in reversed(figure.experiments)
        if not missing.keys() & {experiment, *(m[0] for m in figure.measures(experiment).values())}
    }
    wanted = _wanted_evaluations(study, shown)
    runs: list[Run] = []
    blocked: list[Run] = []
    for name, chain in chains.items():
        for method, seed in product(chain.experiment.methods, study.seeds):
            run = importer.in_place_of(chain.run(method, seed, wanted[name, method]), builder)
            (blocked if name in missing and not run.file else runs).append(run)
    figures = {n: _drawn(study.figures[n], e, chains[e], runs) for n, e in shown.items()}
    plan = Plan(
        study=study,
        runs=runs,
        missing={run.experiment: missing[run.experiment] for run in blocked},
        figures={name: inputs for name, inputs in figures.items() if inputs},
        sampled={name: _samples(chains[name]) for name in study.standard if name not in missing},
        report_code=_report_code(),
        blocked=blocked,
        blocked_steps=as_if_here.steps if blocked else {},
        refused=importer.refused,
        imported=importer.provenance,
        steps=builder.steps,  # last, when the arguments above have added theirs
    )
    if any(run.file for run in runs):
        drawn = [s for of in (*plan.sampled.values(), *plan.figures.values()) for s in of.steps]
        needed = plan.lineage([*drawn, *(step for run in runs for step in run.steps.values())])
        plan.steps = {step.id: step for step in needed}
    plan.wanted = _wanted_steps(plan)
    return plan


def _wanted_steps(plan: Plan) -> list[str] | None:
    selection = select(plan.study, plan.study.only)
    # Where files hold every run, the figures alone are no reason to fetch data or train a decoder.
    if plan.study.partial or (not plan.study.only and all(run.file for run in plan.runs)):
        return []
    if not plan.study.only:
        return None
    runs, steps = plan.selected(selection)
    steps += [step for run in runs if run in plan.runs for step in run.steps.values()]
    return [step.id for step in plan.lineage(steps)]


@cache
def _report_code() -> str:
    files = sorted(f for name in REPORT_CODE for f in SOURCE_ROOT.glob(f"stylebench/{name}"))
    code = [PythonFile.read(file).digest for file in files if file.suffix == ".py"]
    return digest([code, [file_digest(file) for file in files if file.suffix in (".html", ".css")]])


def _wanted_evaluations(study: Study, shown: dict[str, str]) -> dict[tuple[str, str], set[str]]:
    """Returns the names of the evaluations to make, by experiment and method."""
    wanted: dict[tuple[str, str], set[str]] = defaultdict(set)
    offered = {name: experiment.metrics for name, experiment in study.experiments.items()}
    for _, measure in study.measures():
        wanted[measure[:2]].add(offered[measure.experiment][measure.metric])
    for name, experiment in shown.items():
        figure = study.figures[name]
        for measure in figure.measures(experiment).values():
            wanted[measure[:2]].update(DRAWINGS[figure.draw].evaluations)
    for name, settings in study.experiments.items():
        unasked = name in study.standard
        for evaluation in settings.standard.values():
            for method in evaluation.methods or (settings.methods if unasked else ()):
                wanted[name, method].add(evaluation.name)
    return wanted


def _drawn(
    figure: FigureSettings, experiment: str, chain: RunChain, runs: list[Run]
) -> FigureInputs | None:
    """Returns a figure's inputs, or None if it needs the weights of an imported run."""
    drawing, seeds = DRAWINGS[figure.draw], chain.builder.study.seeds
    is_a_chart = drawing.evaluations and drawing.every_seed
    named = {} if is_a_chart else {"data": chain.data}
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
    if not is_a_chart and any(IMPORTED in step for step in of_runs):
        return None
    return FigureInputs(experiment=experiment, named=named, of_runs=of_runs)


def _samples(chain: RunChain) -> FigureInputs:
    seed, experiment = chain.builder.study.seeds[0], chain.experiment
    named = {"data": chain.data}
    for kind in experiment.style_files:
        is_bank = kind == "bank"
        named[kind] = (
            chain.bank(experiment.style.bank, seed) if is_bank else getattr(chain.style, kind)
        )
    for name, method in experiment.methods.items():
        if "bank" in method.needs:
            named[f"bank of {name}"] = chain.bank(experiment.bank_of(name), seed)
    return FigureInputs(experiment=chain.name, named=named)
