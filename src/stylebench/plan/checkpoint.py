"""The plan that puts a network which was trained elsewhere through an experiment's evaluations."""

from collections.abc import Sequence
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.plan import cost
from stylebench.plan.builder import Builder
from stylebench.plan.plan import Plan, Run
from stylebench.plan.run_chain import RunChain, plain
from stylebench.plan.upgrade import Resolver
from stylebench.spec.training import ModelSettings
from stylebench.store.fingerprints import file_digest

# These belong to a method's way of inference, and to its bank.
NO_TESTS = ("fusion", "fusion_by_class", "tta", "timing")


def plan_checkpoint(
    own: Plan,
    name: str,
    network: ModelSettings,
    weights: Path,
    outputs: Sequence[str] | None,
    asked: Sequence[str] | None,
) -> Plan:
    """Returns a plan of one run, with the evaluations `asked`, or else those of the `own` plan."""
    study = own.study
    experiment = study.experiments[name].model_copy(update={"model": network})
    undeclared: dict[str, object] = {key: {} for key in ("recipes", "tables", "figures", "claims")}
    study = study.model_copy(update=undeclared | {"experiments": {name: experiment}})
    chain = RunChain(builder := Builder(study, Resolver()), name)
    tests = [test for test in chain.evaluations if test not in NO_TESTS]
    if unknown := [test for test in asked or () if test not in tests]:
        raise StylebenchError(f"--evaluate: `{unknown[0]}` is not one of {', '.join(tests)}.")
    usual = {test for run in own.runs if run.experiment == name for test in run.steps}
    stand_in = builder.add(
        "checkpoint",
        f"{experiment.data.name}-{plain(network.name)}",
        {"data": chain.data},
        code=[f"{network.module}:build", *chain.network_file],
        source_paths={"weights": weights},
        disk_gb=cost.weights_gb(network) / 2,
        model=network.resolved,
        source=file_digest(weights),
        outputs=outputs,
    )
    method, seed, steps = next(iter(experiment.methods)), study.seeds[0], {"train": stand_in}
    for test in (test for test in tests if test in ("clean", *(asked or usual))):
        steps[test] = chain.evaluation(test, method, seed, stand_in)
    run = Run(experiment=name, method=plain(network.name), seed=seed, steps=steps)
    return Plan(
        study=study, steps=builder.steps, runs=[run], missing={}, figures={}, report_code=""
    )
