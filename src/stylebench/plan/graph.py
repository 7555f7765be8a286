"""From a study to its plan: every method is trained, and evaluated as the results ask."""

from collections import defaultdict
from collections.abc import Callable

from stylebench.plan.builder import Builder
from stylebench.plan.inputs import Missing
from stylebench.plan.plan import FigureInputs, Plan, Run
from stylebench.plan.run_chain import RunChain
from stylebench.spec.declarations import DRAWINGS, MAIN, FigureSettings
from stylebench.spec.study import Study
from stylebench.spec.style import BankSettings
from stylebench.store.aliases import Aliases
from stylebench.store.fingerprints import SOURCE_ROOT, code_digest, digest, file_digest
from stylebench.store.repair import repair
from stylebench.store.step import Step

DRAWN_STYLES = 5
TEMPLATES = SOURCE_ROOT / "stylebench" / "report" / "templates"


def plan_study(study: Study, resolve_alias: Callable[[Step], str] | None = None) -> Plan:
    kept = Aliases.load().targets
    builder = Builder(study, resolve_alias or (lambda step: kept.get(step.id, step.id)))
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
    plan = Plan(
        study=study,
        runs=runs,
        missing=missing,
        figures={n: _drawn(study.figures[n], e, chains[e], runs) for n, e in shown.items()},
        samples=_samples(chains[MAIN]) if study.main else None,
        report_code=digest(
            [
                code_digest(_report_modules()),
                *map(file_digest, sorted(SOURCE_ROOT.glob("stylebench/report/**/page.[ch]*"))),
            ]
        ),
        steps=builder.steps,  # last, when the arguments above have added theirs
    )
    repair(plan.steps)
    return plan


def _report_modules() -> list[str]:
    files = (
        f
        for folder in ("report", "tracking")
        for f in (SOURCE_ROOT / "stylebench" / folder).rglob("[a-z]*.py")
    )
    return sorted(".".join(f.relative_to(SOURCE_ROOT).with_suffix("").parts) for f in files)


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
