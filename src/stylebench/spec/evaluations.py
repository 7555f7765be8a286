"""Each kind of evaluation, declared once: its settings, metrics, inputs, cost and tables.

`stylebench.steps.<kind>` runs it. docs/how-to/extend.md adds one.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field

from stylebench.metrics.balance import BALANCED
from stylebench.metrics.base import Metric
from stylebench.metrics.clean import CLEAN
from stylebench.metrics.fusion import fusion_metrics
from stylebench.metrics.robustness import STYLED_TOP1, attacked_top1, corruption_error, cue_share
from stylebench.sources.corruptions import CORRUPTIONS, SEVERITIES, VARIANTS
from stylebench.spec.base import (
    Count,
    Distinct,
    Name,
    NonNegative,
    Positive,
    Precision,
    Settings,
    Whole,
)
from stylebench.spec.recipe import Recipe
from stylebench.spec.style import BankSettings

STYLED, UNSEEN = "styled_", "unseen"
# The metrics that are times, which no seed repeats, and the step whose record holds each.
TIMES = {"train_hours": "train", "test_seconds": "timing", "fusion_seconds": "timing"}
STYLE_FILES = ("stylizer", "bank", "distances")
CROSS_FITTED = "Each half of a split is scored with the β that is best on its other half."
INTERVALS = "Mean ± half its 95% interval, which covers both the seeds and the test images."


def _on_the_unit_scale(epsilon: float) -> float:
    if epsilon >= 1:
        raise ValueError(f"Pixels span 0 to 1: for {epsilon:g} grey levels write {epsilon:g}/255")
    return epsilon


Epsilon = Annotated[NonNegative, AfterValidator(_on_the_unit_scale)]


class FgsmSettings(Settings):
    #: FGSM's attack sizes, for pixels in [0, 1]. A bare `8` is refused: write `8/255`.
    epsilons: Distinct[Epsilon] = (1 / 255, 2 / 255, 4 / 255)
    #: The factor on ε in the [`authors_protocol` column](outputs.md#cells-and-claims), for a paper
    #: whose attack was not of the stated size.
    authors_scale: Positive = 1.0


class PgdSettings(Settings):
    #: PGD's attack sizes, or `[]` for no PGD.
    epsilons: Annotated[tuple[Epsilon, ...], AfterValidator(lambda e: tuple(sorted(set(e))))] = (
        4 / 255,
    )
    #: PGD's iterations. The attack starts at a random point, and each iteration moves by 2.5 ε /
    #: `steps`.
    steps: Count = 10
    #: Attack only this many images, the first of each test split. Default: all.
    images: Count | None = None


class FusionSettings(Settings):
    #: The numbers m of stylised images for each test image.
    rounds: Distinct[Count] = (1, 3, 10)
    #: Methods that are tested with fusion, besides those that a declared result needs. Default:
    #: all, in the standard results.
    methods: Distinct[Name] | None = None
    #: The classifier's precision on the stylised images: `mixed` or `float32`.
    precision: Precision = "mixed"


class CorruptionSettings(Settings):
    #: How many images of each test split are
    #: [corrupted](../how-to/tune-and-test.md#common-corruptions). Setting it adds `corruptions` to
    #: the default of `evaluate`. Default: 1,000, or all of the published files.
    images: Count | None = None


class StandardTable(NamedTuple):
    """A table that needs no declaring: methods down, and splits or metrics across."""

    title: str
    metrics: dict[str, str]  # each metric's heading
    across: Literal["split", "metric"]
    differences: bool = True
    note: str = ""
    subject: str = ""  # what the report's answer calls it; by default the table's name
    intervals: str = INTERVALS


class StylisedImages(NamedTuple):
    """Stylised views of the test images. Runs with the same banks share them."""

    rounds: int
    banks: Sequence[BankSettings] = ()  # by default the method's own
    by_class: bool = False
    exact: bool = False  # by the exact stylizer, even where the methods train with the student


class Evaluation(NamedTuple):
    """One test of a trained network."""

    name: str
    kind: str
    settings: dict[str, Any]  # for `run`; a `seed` among them becomes the run's
    metrics: dict[str, Metric]
    passes: float  # its cost, in forward passes over the test set
    tables: dict[str, StandardTable] = {}  # with any, a study of one experiment always has it
    methods: Sequence[str] | None = None  # or these methods have it, and others only if asked
    by_default: bool = True  # false if `evaluate` must list it
    needs: Sequence[Literal["stylizer", "bank", "corrupted", "cue_conflict"]] = ()
    stylised: StylisedImages | None = None
    is_attack: bool = False  # it is not compiled, and stores classes in place of logits


class Evaluations(Recipe):
    """A recipe with the settings of its evaluations."""

    #: The evaluations to run besides the clean test: any of the defaults, [`corruptions` and
    #: `shape_bias`](../how-to/tune-and-test.md#shifts), or `[]`. With this key, [only what is used
    #: is made](outputs.md#only-what-was-asked). Default: `[fgsm, pgd, styled_unseen, fusion]`; none
    #: for one of the `recipes`.
    evaluate: tuple[str, ...] | None = None
    fgsm: FgsmSettings = FgsmSettings()
    pgd: PgdSettings = PgdSettings()
    fusion: FusionSettings = FusionSettings()
    #: A mapping from names to lists of [banks](#banks). In each such test, every test image is
    #: stylised once, with a style from those banks.
    styled_tests: dict[Name, Annotated[tuple[BankSettings, ...], Field(min_length=1)]] = {}
    #: The number of styles in the styled test `unseen`. They are out-of-data styles that no method
    #: trains with. 0 turns the test off.
    unseen_styles: Whole = 100
    corruptions: CorruptionSettings | None = None

    def evaluations(self, epochs: Sequence[str] = ("last",)) -> dict[str, Evaluation]:
        """Returns every evaluation by name, for the weights of those `epochs`: `last`, `best`."""
        declared = (one for _, declare in KINDS.values() for one in declare(self, epochs))
        return {evaluation.name: evaluation for evaluation in declared}

    @property
    def standard(self) -> dict[str, Evaluation]:
        """Those that have standard tables, and that `evaluate` leaves on."""
        offered = {name: one for name, one in self.evaluations().items() if one.tables}
        usual = [name for name, one in offered.items() if one.by_default]
        chosen = usual if self.evaluate is None else ("clean", *self.evaluate)
        return {name: one for name, one in offered.items() if name in chosen}

    @property
    def style_files(self) -> list[str]:
        """The style files that it shows: all, or under `evaluate` those that it uses."""
        used = {need for method in self.methods.values() for need in method.needs}
        for one in self.standard.values():
            used.update(one.needs)
            if one.stylised:
                used.update(["stylizer"] if one.stylised.banks else ["stylizer", "bank"])
        return [kind for kind in STYLE_FILES if self.evaluate is None or kind in used]

    @property
    def metrics(self) -> dict[str, str]:
        """Every metric of the experiment, with the name of the evaluation behind it."""
        scored = {m: name for name, one in self.evaluations().items() for m in one.metrics}
        return scored | dict.fromkeys(BALANCED if self.data.folder else (), "clean") | TIMES

    def direction_of(self, metric: str) -> int:
        """Returns 1 if more is better, -1 if less is, and 0 if neither is."""
        for evaluation in self.evaluations().values():
            if metric in evaluation.metrics:
                return evaluation.metrics[metric].direction
        if metric in BALANCED:
            return BALANCED[metric].direction
        return -1 if metric in TIMES else 1

    @property
    def tables(self) -> dict[str, StandardTable]:
        return {name: t for one in self.standard.values() for name, t in one.tables.items()}


Declaration = Callable[[Evaluations, Sequence[str]], Iterator[Evaluation]]
KINDS: dict[str, tuple[str, Declaration]] = {}


def rule(name: str) -> Callable[[Declaration], None]:
    """Declares the kind of the function's name. Its docstring is that of the Snakemake rule."""
    return lambda declare: KINDS.update({declare.__name__: (name, declare)})


@rule("evaluate_clean")
def clean(given: Evaluations, epochs: Sequence[str]) -> Iterator[Evaluation]:
    """Store the logits of every test image."""
    after, bins = "accuracy (%) after the last epoch.", "Over 15 bins of confidence."
    tables = {
        "main": StandardTable(f"Top-1 {after}", {"top1": "top-1"}, "split"),
        "top5": StandardTable(f"Top-5 {after}", {"top5": "top-5"}, "split", subject="clean"),
        "calibration": StandardTable(
            "Expected calibration error (%); lower is better.",
            {"ece": "ECE"},
            "split",
            note=f"{bins} A small test set overstates it.",
        ),
    }
    if given.data.has_unequal_classes:
        if given.data.named_tests:
            tables["domains"] = tables["main"]
        headings = {name: metric.heading for name, metric in BALANCED.items()}
        *others, last = headings.values()
        tables["main"] = StandardTable(
            f"Top-1 accuracy, {', '.join(others)} and {last} (%) after the last epoch.",
            {"top1": "top-1", **headings},
            "metric",
            note="The classes are of unequal size; all measures but top-1 weigh them equally.",
            subject="clean",
        )
    yield Evaluation("clean", "clean", {"epochs": epochs}, CLEAN, len(epochs), tables)


def _attacked(attack: str, epsilon: float) -> tuple[str, str]:
    """Returns an attack's metric name, which is also a valid MLflow key, and its heading."""
    levels = f"{epsilon * 255:.10g}"
    return f"{attack}_top1_eps{levels}", f"ε {levels}/255"


def _attack_metrics(attack: str, epsilons: Sequence[float]) -> dict[str, Metric]:
    return {_attacked(attack, e)[0]: attacked_top1(index, e) for index, e in enumerate(epsilons)}


@rule("evaluate_fgsm")
def fgsm(given: Evaluations, epochs: Sequence[str]) -> Iterator[Evaluation]:
    """Store the predicted class of every test image under FGSM, at each epsilon."""
    epsilons, scales = given.fgsm.epsilons, {"last": 1, "best": given.fgsm.authors_scale}
    columns = dict(_attacked("fgsm", epsilon) for epsilon in epsilons)
    yield Evaluation(
        name="fgsm",
        kind="fgsm",
        settings={"epsilons": {epoch: [scales[epoch] * e for e in epsilons] for epoch in epochs}},
        metrics=_attack_metrics("fgsm", epsilons),
        passes=3 * len(epsilons) * len(epochs),
        tables={
            "fgsm": StandardTable(
                "Top-1 accuracy (%) under white-box FGSM.", columns, "metric", subject="FGSM"
            )
        },
        is_attack=True,
    )


@rule("evaluate_pgd")
def pgd(given: Evaluations, epochs: Sequence[str]) -> Iterator[Evaluation]:
    """Store the predicted class of the first test images under PGD, at each epsilon."""
    settings, images = given.pgd, given.data.extent.test
    if not settings.epsilons:
        return
    attacked = min(settings.images or images, images)
    has_fgsm = given.evaluate is None or "fgsm" in given.evaluate
    attacks = ("fgsm", "pgd") if has_fgsm else ("pgd",)
    pairs = ((a, *_attacked(a, epsilon)) for epsilon in settings.epsilons for a in attacks)
    note = f"PGD takes {settings.steps} steps from a random start."
    if attacked < images:
        note += f" It attacks the first {attacked:,} test images"
        note += ", and FGSM all." if has_fgsm else "."
    table = StandardTable(
        f"Top-1 accuracy (%) under white-box PGD{', beside FGSM' if has_fgsm else ''}.",
        {name: f"{attack.upper()} {heading}" for attack, name, heading in pairs},
        "metric",
        note=note,
        subject="attack",
    )
    yield Evaluation(
        name="pgd",
        kind="pgd",
        settings={"epochs": epochs, **dict(settings)},
        metrics=_attack_metrics("pgd", settings.epsilons),
        passes=2 * settings.steps * len(settings.epsilons) * len(epochs) * attacked / images,
        tables={"pgd": table},
        is_attack=True,
    )


def fused(evaluation: str, measure: str, rounds: int) -> str:
    """The name of a metric that weighs the base test against so many views of each image."""
    return f"{evaluation}_{measure}_m{rounds}"


def _with_fusion_metrics(
    name: str, kind: str, given: Evaluations, epochs: Sequence[str]
) -> Evaluation:
    rounds = given.fusion.rounds
    metrics = {
        fused(name, measure, m): metric
        for m in rounds
        for measure, metric in fusion_metrics(m).items()
    }
    settings = {"epochs": epochs, "precision": given.fusion.precision}
    return Evaluation(name, kind, settings, metrics, max(rounds) * len(epochs))


@rule("evaluate_fusion")
def fusion(given: Evaluations, epochs: Sequence[str]) -> Iterator[Evaluation]:
    """Store the logits of stylised test images: for fusion inference, or as a test set."""
    rounds = given.fusion.rounds
    top1, gain = ({fused("fusion", x, m): f"m = {m}" for m in rounds} for x in ("top1", "gain"))
    title = "Points of top-1 accuracy that m rounds of fusion inference add to the same network's"
    tables = {
        "fusion": StandardTable(
            "Top-1 accuracy (%) with m rounds of fusion inference.",
            top1,
            "metric",
            note=CROSS_FITTED,
        ),
        "fusion-gain": StandardTable(f"{title} base test.", gain, "metric", False, CROSS_FITTED),
    }
    yield from _styled_tests(given, epochs)
    yield _with_fusion_metrics("fusion", "fusion", given, epochs)._replace(
        stylised=StylisedImages(max(rounds)), tables=tables, methods=given.fusion.methods
    )
    yield _with_fusion_metrics("fusion_by_class", "fusion", given, epochs)._replace(
        stylised=StylisedImages(max(rounds), by_class=True)
    )


def _styled_tests(given: Evaluations, epochs: Sequence[str]) -> Iterator[Evaluation]:
    """Yields the styled tests, and `unseen`: out-of-data styles that no method trains with."""
    tests = given.styled_tests
    if given.unseen_styles:
        banks = [bank for bank in map(given.bank_of, given.methods) if bank.source == "out_of_data"]
        after = max((bank.after + bank.size for bank in banks), default=0)
        unseen = BankSettings(size=given.unseen_styles, source="out_of_data", after=after)
        tests = {UNSEEN: (unseen,)} | tests
    table = StandardTable(
        "Top-1 accuracy (%) on test images in unseen styles.",
        {f"{STYLED}{UNSEEN}_top1": "top-1"},
        "split",
        note="No method trained on these styles, but the decoder that paints them is the one "
        "that the style methods train with, which favours them.",
    )
    for name, styles in tests.items():
        yield Evaluation(
            name=STYLED + name,
            kind="fusion",
            settings={"epochs": epochs, "precision": "float32"},
            metrics={f"{STYLED}{name}_top1": STYLED_TOP1},
            passes=len(epochs),
            tables={"unseen-styles": table} if name == UNSEEN else {},
            # A test set is the same whichever stylizer the methods train with.
            stylised=StylisedImages(1, styles, exact=True),
        )


@rule("evaluate_corruptions")
def corruptions(given: Evaluations, epochs: Sequence[str]) -> Iterator[Evaluation]:
    """Store which test images are classified correctly under each corruption and severity."""
    severities = {f"mce_s{severity}": f"severity {severity}" for severity in SEVERITIES}
    kinds = {f"ce_{name}": name.partition("_")[0] for name in CORRUPTIONS}
    error, less = "corruption error (%)", "lower is better."
    tables = {
        "corruptions": StandardTable(
            f"Mean {error}; {less}",
            {"mce": "mCE"},
            "split",
            note="It is the top-1 error over 15 corruptions at 5 severities, and is not divided "
            "by AlexNet's.",
        ),
        "severities": StandardTable(
            f"Mean {error} by severity; {less}", severities, "metric", False
        ),
        "corruption-kinds": StandardTable(f"Each {error}; {less}", kinds, "metric", False),
    }
    metrics = {"mce": corruption_error()}
    metrics |= {name: corruption_error(severity=index) for index, name in enumerate(severities)}
    metrics |= {name: corruption_error(kind=index) for index, name in enumerate(kinds)}
    yield Evaluation(
        name="corruptions",
        kind="corruptions",
        settings={"epochs": epochs},
        metrics=metrics,
        passes=VARIANTS * len(epochs),
        tables=tables,
        by_default=given.corruptions is not None,
        needs=["corrupted"],
    )


@rule("evaluate_shape_bias")
def shape_bias(given: Evaluations, epochs: Sequence[str]) -> Iterator[Evaluation]:
    """Store whether each cue-conflict image is taken for its shape or for its texture."""
    table = StandardTable(
        "Shape bias (%) on the cue-conflict images of Geirhos et al. (2019).",
        {"shape_bias": "shape bias", "either_cue": "either cue"},
        "metric",
        note="It is the shape's share of the images that are taken for either of their two cues.",
        subject="cue conflict",
        intervals="Mean ± half its 95% interval, which covers the seeds alone.",
    )
    if given.data.name == "imagenet":
        yield Evaluation(
            name="shape_bias",
            kind="shape_bias",
            settings={"epochs": epochs},
            metrics={name: cue_share(name) for name in table.metrics},
            passes=len(epochs) * 1200 / given.data.extent.test,
            tables={"shape-bias": table},
            by_default=False,
            needs=["cue_conflict"],
        )


@rule("evaluate_tta")
def tta(given: Evaluations, epochs: Sequence[str]) -> Iterator[Evaluation]:
    """Store the logits of cropped and flipped test images, as a control for fusion inference."""
    control = _with_fusion_metrics("tta", "tta", given, epochs)
    views = given.training.model_dump(include={"crop_padding", "flip"})
    control.settings.update(rounds=max(given.fusion.rounds), seed=None, **views)
    yield control


@rule("time_inference")
def timing(given: Evaluations, epochs: Sequence[str]) -> Iterator[Evaluation]:
    """Time the test, with and without a round of fusion inference."""
    yield Evaluation("timing", "timing", {}, {}, passes=3, needs=("stylizer", "bank"))
