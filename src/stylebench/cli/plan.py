"""Say which runs are done and left and why, what is missing, and what each part will cost."""

import json
import shlex
import textwrap
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from stylebench.cli.study_arguments import add_only, add_study, study_from
from stylebench.errors import StylebenchError
from stylebench.plan.downloads import yet_to_download
from stylebench.plan.graph import plan_study
from stylebench.plan.outputs import space_needed
from stylebench.plan.plan import Plan, Run
from stylebench.plan.preview import preview
from stylebench.plan.prices import Prices, has_shown_the_fast_path, hours_text
from stylebench.plan.selection import Selection, select, selections_of
from stylebench.spec.study import Study
from stylebench.store.history import History

WIDTH = 100
UNPROVEN = (
    "No run here has yet been compiled and captured, so hours are given with the fast path, and "
    "without it in brackets."
)


def add_arguments(parser: ArgumentParser) -> None:
    add_study(parser)
    add_only(parser)
    parser.add_argument(
        "--budget", type=float, metavar="HOURS", help="propose the most claims for these GPU-hours"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: Namespace) -> None:
    view = View(preview(study_from(arguments), may_be_blocked=True))
    proposal = {} if arguments.budget is None else _proposal(view, arguments)
    if arguments.json:
        print(json.dumps(_as_json(view) | proposal, indent=2))
    elif proposal:
        print("\n".join(_proposal_lines(view, proposal)))
    else:
        print("\n".join(map(_wrapped, _lines(view))))


class Quote(NamedTuple):
    """A price, and its hours without the fast path for as long as that has not been shown."""

    runs: int
    gpu_hours: float
    disk_gb: float
    eager_gpu_hours: float | None

    @property
    def eager_text(self) -> str:
        eager = hours_text(self.eager_gpu_hours or self.gpu_hours)
        return "" if eager == hours_text(self.gpu_hours) else f" ({eager} without the fast path)"

    @property
    def hours(self) -> str:
        return f"{hours_text(self.gpu_hours)} GPU-hours{self.eager_text}"


def _without_the_fast_path(study: Study) -> Study:
    experiments = {name: experiment.eagerly for name, experiment in study.experiments.items()}
    return study.model_copy(update={"experiments": experiments})


class View:
    """The part of a plan that `only` selects, with its prices."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.prices, study = plan, Prices(plan), plan.study
        self.selection = select(
            study, study.only or [f"experiments/{n}" for n in study.experiments]
        )
        if not study.only:
            self.selection = self.selection._replace(figures=frozenset(study.figures))
        self.runs, self.steps = plan.selected(self.selection)
        if plan.wanted is None:
            self.steps += [step for inputs in plan.sampled.values() for step in inputs.steps]
        self.steps = [] if plan.wanted == [] and not study.partial else self.steps
        self.eager = None
        if not has_shown_the_fast_path():
            self.eager = Prices(
                plan, plan_study(_without_the_fast_path(study), may_be_blocked=True)
            )

    def quote(self, runs: list[Run], other_steps: Sequence[str] = ()) -> Quote:
        price = self.prices.of(runs, other_steps)
        eager = self.eager.of(runs, other_steps).gpu_hours if self.eager else None
        return Quote(*price, eager and max(eager, price.gpu_hours))

    def price(self, selection: Selection) -> Quote:
        return self.quote(*self.plan.selected(selection))

    @property
    def basis(self) -> str:
        is_a_range = self.quote(self.runs, self.steps).eager_text
        return f"{self.prices.basis} {UNPROVEN}" if is_a_range else self.prices.basis

    def within(self, group: str, names: Iterable[object]) -> dict[str, Selection]:
        """Those of the group's `names` for which nothing outside this part is needed."""
        known = selections_of(self.plan.study)
        named = ((f"{group}/{name}", known[f"{group}/{name}"]) for name in names)
        return {key: one for key, one in named if one.methods <= self.selection.methods}

    @property
    def tables(self) -> dict[str, Selection]:
        return self.within("tables", self.plan.study.tables)

    @property
    def claims(self) -> dict[str, Selection]:
        return self.within("claims", range(1, len(self.plan.study.claims) + 1))

    def title(self, key: str) -> str:
        group, _, name = key.partition("/")
        return list(self.plan.study.claims)[int(name) - 1] if group == "claims" else name

    def done(self, runs: list[Run]) -> int:
        return sum(not self.prices.left(run.steps.values()) for run in runs)


def _as_json(view: View) -> dict[str, Any]:
    plan = view.plan
    parts = {"tables": view.tables, "claims": view.claims}
    return {
        **view.quote(view.runs, view.steps)._asdict(),
        "runs_done": view.done(view.runs),
        "basis": view.basis,
        **{
            group: {view.title(key): view.price(one)._asdict() for key, one in named.items()}
            for group, named in parts.items()
        },
        "missing": {run.experiment: plan.missing[run.experiment] for run in _blocked(view)},
        "files_not_counted": plan.refused,
    }


def _blocked(view: View) -> list[Run]:
    return [run for run in view.runs if run in view.plan.blocked]


def _wrapped(line: str) -> str:
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    return textwrap.fill(line, WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _left_text(price: Quote) -> str:
    if not any(price):
        return "nothing left"
    return f"{price.runs} run(s) and {price.hours} left"


def _lines(view: View) -> Iterator[str]:
    plan, prices, history = view.plan, view.prices, History()
    for name in dict.fromkeys(run.experiment for run in view.runs):
        runs = [run for run in view.runs if run.experiment == name]
        yield f"{name}: {view.done(runs)} of {len(runs)} runs done; {view.quote(runs).hours} left"
        yield from _by_state(plan, history, runs)
    for heading, named in (("Tables", view.tables), ("Claims", view.claims)):
        yield from ["", f"{heading}, each by itself:"] if named else ()
        for key, selection in named.items():
            text = f" ({view.title(key)})" if heading == "Claims" else ""
            yield f"  {key.removeprefix('tables/')}{text}: {_left_text(view.price(selection))}"
    yield ""
    yield from (f"Not counted: {path}, since {why}." for path, why in plan.refused.items())
    runnable = (s for run in view.runs if run not in plan.blocked for s in run.steps.values())
    left, total = prices.left([*runnable, *view.steps]), view.quote(view.runs, view.steps)
    if absent := yet_to_download(left, plan.study.data_dir):
        yield f"Not on this machine, and to be downloaded: {'; '.join(absent)}."
    yield from filter(None, [space_needed(left)])
    waiting = prices.of(_blocked(view))
    of_which = f", of which {hours_text(waiting.gpu_hours)} hours wait for inputs"
    yield (
        f"In all: {view.done(view.runs)} of {len(view.runs)} runs done; "
        f"{total.hours} and {total.disk_gb:,.1f} GB of disk left"
        + (f"{of_which}." if any(waiting) else ".")
    )
    yield f"Shared steps, such as a decoder, count in each line and once in all. {view.basis}"


def _by_state(plan: Plan, history: History, runs: list[Run]) -> Iterator[str]:
    states: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        due = [name for name, step in run.steps.items() if not plan.is_finished(step)]
        if run in plan.blocked:
            state = f"can't run, since {plan.missing[run.experiment].rstrip('.')}"
        elif due and run.steps[due[0]] in plan.damaged:
            state = f"{due[0]} is due (damaged)"
        elif due:
            state = f"{due[0]} is due ({history.why_due(plan.steps, plan.step(run.steps[due[0]]))})"
        else:
            state = "done, in a run file" if run.file else "done"
        states[state][run.method].append(run.seed)
    all_seeds = list(plan.study.seeds)
    for state, methods in states.items():
        names = [
            name if seeds == all_seeds else f"{name} (seed {', '.join(map(str, seeds))})"
            for name, seeds in methods.items()
        ]
        yield f"  {state}: {', '.join(names)}"


def _proposal(view: View, arguments: Namespace) -> dict[str, Any]:
    """The claims to go for, or the methods of a study without claims; their price, and how."""
    plan, prices = view.plan, view.prices
    if not 0 <= arguments.budget < float("inf"):
        raise StylebenchError("--budget takes a number of GPU-hours, such as 200.")
    methods = sorted("/".join(pair) for pair in view.selection.methods)
    needs = {}
    for key, selection in (view.claims or view.within("methods", methods)).items():
        runs, _ = plan.selected(selection)
        left = prices.left(step for run in runs for step in run.steps.values())
        if left and not any(run in plan.blocked for run in runs):
            needs[key] = [step.id for step in left]
    hours = {s: prices.seconds(plan.step(s)) / 3600 for steps in needs.values() for s in steps}
    # SciPy takes a second to import.
    chosen = import_module("stylebench.plan.budget").most_within(arguments.budget, needs, hours)
    settings = [pair for pair in arguments.config if not pair.startswith(("only=", "partial="))]
    command = ["snakemake", "--cores", "all", "--configfile", str(arguments.study), "--config"]
    return {
        **view.price(select(plan.study, chosen))._asdict(),
        "only": chosen,
        "open": len(needs),
        "cheapest_hours": min((sum(map(hours.__getitem__, s)) for s in needs.values()), default=0),
        "command": shlex.join([*command, *settings, f"only={','.join(chosen)}"]) if chosen else "",
    }


def _proposal_lines(view: View, proposal: dict[str, Any]) -> Iterator[str]:
    things = "claims" if view.claims else "methods"
    if not proposal["open"]:
        yield f"No runs are left to make for the {things} whose inputs are here."
    elif not proposal["only"]:
        yield f"Nothing fits: the cheapest is {hours_text(proposal['cheapest_hours'])} GPU-hours."
    else:
        price = Quote(*map(proposal.__getitem__, Quote._fields))
        yield (
            f"{price.runs} runs, {price.hours} and "
            f"{price.disk_gb:,.1f} GB complete every seed of {len(proposal['only'])} of the "
            f"{proposal['open']} open {things}:"
        )
        yield from (f"  {view.title(key)}" for key in proposal["only"])
        yield f"\n    {proposal['command']}\n\nOn a cluster, add `--profile slurm`."
    for name in dict.fromkeys(run.experiment for run in _blocked(view)):
        yield _wrapped(f"Left out: {name}, since {view.plan.missing[name]}")
    yield _wrapped(view.basis)
