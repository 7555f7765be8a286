"""The chain of steps. Each gets its own slice of the study, and only a change there reruns it."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from stylebench.plan.fingerprints import code_digest
from stylebench.plan.outputs import REPORTS
from stylebench.plan.sources import data_fingerprint, weights_fingerprint
from stylebench.plan.steps import Plan, Run, Step
from stylebench.spec.study import Study


def plan_study(study: Study) -> Plan:
    chain = _Chain(study)
    shared = chain.shared_steps()
    by_seed = {seed: shared | {"bank": chain.bank(shared["data"], seed)} for seed in study.seeds}
    runs = [chain.run(name, seed, by_seed[seed]) for name in study.methods for seed in study.seeds]
    return Plan(
        study=study,
        steps=chain.steps,
        runs=runs,
        shared=by_seed[study.seeds[0]],
        report_code=code_digest(f"stylebench.jobs.{report}" for report in REPORTS),
    )


def _pick(steps: Mapping[str, str], *kinds: str) -> dict[str, str]:
    return {kind: steps[kind] for kind in kinds}


class _Chain:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.steps: dict[str, Step] = {}

    def add(
        self,
        kind: str,
        label: str,
        inputs: dict[str, str],
        plugins: Iterable[str] = (),
        **settings: Any,
    ) -> str:
        """`plugins` are the modules that the job imports by name."""
        modules = [f"stylebench.jobs.{kind}", *plugins]
        step = Step(
            kind=kind,
            label=label,
            settings=to_jsonable_python(settings),
            inputs=inputs,
            modules=modules,
            code=code_digest(modules),
        )
        self.steps[step.id] = step
        return step.id

    def shared_steps(self) -> dict[str, str]:
        dataset, style = self.study.data.name, self.study.style
        source = data_fingerprint(self.study.data_dir, dataset)
        reader = [f"stylebench.data.{dataset}"]
        data = self.add("data", dataset, {}, plugins=reader, data=self.study.data, source=source)
        label = f"{dataset}-{style.encoder.architecture}"
        encoder = self.add(
            "encoder",
            label,
            {"data": data},
            encoder=style.encoder.model_dump(exclude={"weights"}),
            source=weights_fingerprint(style.encoder),
            size=style.size,
        )
        inputs = {"data": data, "encoder": encoder}
        decoder = self.add(
            "decoder",
            f"{label}-{style.depth}",
            inputs,
            decoder=style.decoder,
            depth=style.depth,
            size=style.size,
            precision=style.precision,
        )
        distances = self.add("distances", label, inputs, distances=style.distances, size=style.size)
        return inputs | {"decoder": decoder, "distances": distances}

    def bank(self, data: str, seed: int) -> str:
        label = f"{self.study.data.name}-seed{seed}"
        return self.add("bank", label, {"data": data}, bank=self.study.style.bank, seed=seed)

    def run(self, method: str, seed: int, upstream: Mapping[str, str]) -> Run:
        study = self.study
        transforms = study.methods[method].transforms
        # Named by content, not by the user's name for it: renaming a method retrains nothing.
        recipe = "+".join(transforms) or "baseline"
        label = f"{study.data.name}-{study.model.name}-{recipe}-seed{seed}"
        needs = [kind for settings in transforms.values() for kind in settings.needs]
        train = self.add(
            "train",
            label,
            _pick(upstream, "data", *needs),
            plugins=[f"stylebench.augment.{name}" for name in transforms],
            model=study.model,
            training=study.training,
            transforms=[[name, settings.model_dump()] for name, settings in transforms.items()],
            seed=seed,
        )
        inputs = {"data": upstream["data"], "train": train}
        fusion = None
        if method in (study.fusion.methods or study.methods):
            stylised = self.stylised(seed, upstream)
            fusion = self.add("fusion", label, {"train": train, "stylised": stylised})
        return Run(
            method=method,
            seed=seed,
            train=train,
            clean=self.add("clean", label, inputs),
            fgsm=self.add("fgsm", label, inputs, epsilons=study.fgsm.epsilons),
            fusion=fusion,
        )

    def stylised(self, seed: int, upstream: Mapping[str, str]) -> str:
        return self.add(
            "stylised",
            f"{self.study.data.name}-seed{seed}",
            _pick(upstream, "data", "encoder", "decoder", "bank"),
            rounds=max(self.study.fusion.rounds),
            seed=seed,
        )
