"""What unfinished steps will take: an H100's measured times, until finished steps replace them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import NamedTuple

from stylebench.plan.plan import Plan, Run
from stylebench.plan.step_times import START_SECONDS
from stylebench.spec.site import SITE_FILE, Site
from stylebench.store.fingerprints import digest
from stylebench.store.record import Provenance, Record, stored_steps
from stylebench.store.step import Request, Step


class Price(NamedTuple):
    runs: int  # that are left to train or to evaluate
    gpu_hours: float
    disk_gb: float


class Prices:
    """With `eager`, the same study's plan under `training.compile: false`, they are that plan's."""

    def __init__(self, plan: Plan, eager: Plan | None = None) -> None:
        self.plan, self.eager, self.tflops = plan, eager, Site.load().tflops
        self._is_finished: dict[str, bool] = {}

    @cached_property
    def _timed(self) -> list[tuple[Step, Provenance]]:
        """This store's own finished steps; or, until it has trained, those of others' GPUs."""
        heavy = (s for s in self.plan.steps.values() if s.request and s.request.seconds)
        timed = [
            (step, self.plan.provenance(step.id))
            for step in heavy
            if self.plan.has_provenance(step.id)
        ]
        own = [(step, record) for step, record in timed if not step.is_imported]
        if any(step.kind == "train" for step, _ in own):
            return own
        return own + [(s, r) for s, r in timed if s.is_imported and "(CUDA" in r.hardware]

    @cached_property
    def _factors(self) -> dict[Hashable, float]:
        """The seconds that like steps took, over an H100's estimate for them."""
        sums: dict[Hashable, list[float]] = defaultdict(lambda: [0, 0])
        for step, record in self._timed:
            # Another machine's run may have had the fast path, and would hide what it saves.
            request = step.request if step.is_imported else self._request(step)
            assert request
            for key in self._likenesses(step)[:-1]:
                sums[key][0] += record.seconds * record.processes
                sums[key][1] += request.seconds
        return {key: taken / estimated for key, (taken, estimated) in sums.items()}

    def _likenesses(self, step: Step) -> list[Hashable]:
        """Keys that it shares with steps that take a like time; the most telling one first."""
        recipe = {key: value for key, value in step.settings.items() if key != "seed"}
        trained = self.plan.step(step.inputs["train"]).settings if "train" in step.inputs else {}
        evaluated = [trained.get("model"), list(dict(trained.get("parts", ())))]
        return [
            (step.kind, step.dataset, digest([recipe, evaluated])),
            (step.kind, digest([step.settings.get("model"), step.dataset])),
            step.kind,
            "train",
        ]

    def _request(self, step: Step) -> Request | None:
        return (self.eager.step(step.id) if self.eager else step).request

    def is_measured(self, step: Step) -> bool:
        return any(key in self._factors for key in self._likenesses(step))

    def seconds(self, step: Step) -> float:
        """The GPU-seconds that it takes, summed over its GPUs."""
        if not (request := self._request(step)) or not request.gpus:
            return 0
        known = (key for key in self._likenesses(step) if key in self._factors)
        factor = next((self._factors[key] for key in known), None)
        if factor is None and self.tflops:
            return START_SECONDS + request.gflop / (1000 * self.tflops)
        return START_SECONDS + request.seconds * (factor or 1)

    def left(self, step_ids: Iterable[str]) -> list[Step]:
        """The unfinished steps among those, and all the unfinished ones that they wait for."""
        left: dict[str, Step] = {}
        waiting = list(step_ids)
        while waiting:
            step = self.plan.step(waiting.pop())
            if step.id not in self._is_finished:
                self._is_finished[step.id] = self.plan.is_finished(step.id)
            if step.id not in left and not self._is_finished[step.id]:
                left[step.id] = step
                waiting += step.inputs.values()
        return list(left.values())

    def of(self, runs: Iterable[Run], other_steps: Iterable[str] = ()) -> Price:
        """The price of finishing those runs, with what they share counted once."""
        steps = self.left([*(step for run in runs for step in run.steps.values()), *other_steps])
        trainings = {s.id if s.kind == "train" else s.inputs.get("train") for s in steps} - {None}
        hours = sum(map(self.seconds, steps)) / 3600
        return Price(len(trainings), hours, sum(step.disk_gb for step in steps))

    @property
    def basis(self) -> str:
        """A sentence on where the hours come from."""
        of_runs = {run.train for run in self.plan.runs}
        if records := [record for step, record in self._timed if step.id in of_runs]:
            hardware = " and ".join(sorted({record.hardware for record in records}))
            return f"The hours follow {len(records)} finished training(s) on {hardware}."
        if self.tflops:
            return f"The hours assume {self.tflops:g} TFLOP/s a GPU, as {SITE_FILE} says."
        return (
            "The hours follow step times that were measured on an H100, until finished runs "
            "replace them. A CPU is hundreds of times slower."
        )


def has_shown_the_fast_path() -> bool:
    """Whether this store has finished a training, of any study, that was compiled and captured."""
    records = filter(None, map(Record.latest, stored_steps("train")))
    return any(set(record.fast_path.values()) == {"compiled", "captured"} for record in records)


def hours_text(hours: float) -> str:
    """To two significant digits, or to the hour."""
    return (
        f"{hours:,.0f}" if hours >= 10 else f"{float(f'{hours:.2g}'):.6f}".rstrip("0").rstrip(".")
    )
