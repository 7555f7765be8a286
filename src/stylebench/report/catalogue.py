"""The standard tables, which a study of one experiment gets without declaring them."""

from stylebench.report.tables import Table
from stylebench.spec import metrics as names
from stylebench.spec.experiment import UNSEEN, Experiment

CROSS_FITTED = "Each half of a split is scored with the β that is best on its other half."


def standard_tables(experiment: Experiment) -> dict[str, Table]:
    def by_rounds(measure: str) -> dict[str, str]:
        return {names.fused("fusion", measure, m): f"m = {m}" for m in experiment.fusion.rounds}

    return {
        "main": Table("Top-1 accuracy (%) after the last epoch.", {"top1": "top-1"}, "split"),
        "top5": Table("Top-5 accuracy (%) after the last epoch.", {"top5": "top-5"}, "split"),
        "calibration": Table(
            "Expected calibration error (%); lower is better.",
            {"ece": "ECE"},
            "split",
            note="Over 15 bins of confidence. A small test set overstates it.",
        ),
        "unseen-styles": Table(
            "Top-1 accuracy (%) on test images in unseen styles.",
            {names.styled_top1(UNSEEN): "top-1"},
            "split",
            note="No method trained on these styles, but the decoder that paints them is the one "
            "that the style methods train with, which favours them.",
        ),
        "fgsm": Table(
            "Top-1 accuracy (%) under white-box FGSM.",
            {names.fgsm_top1(e): _size(e) for e in experiment.fgsm.epsilons},
            "metric",
        ),
        "pgd": _pgd_table(experiment),
        "fusion": Table(
            "Top-1 accuracy (%) with m rounds of fusion inference.",
            by_rounds("top1"),
            "metric",
            note=CROSS_FITTED,
        ),
        "fusion-gain": Table(
            "Points of top-1 accuracy that m rounds of fusion inference add to the same network's "
            "base test.",
            by_rounds("gain"),
            "metric",
            differences=False,
            note=CROSS_FITTED,
        ),
    }


def _size(epsilon: float) -> str:
    return f"ε {names.grey_levels(epsilon)}/255"


def _pgd_table(experiment: Experiment) -> Table:
    pgd, columns = experiment.pgd, {}
    for epsilon in pgd.epsilons:
        columns[names.fgsm_top1(epsilon)] = f"FGSM {_size(epsilon)}"
        columns[names.pgd_top1(epsilon)] = f"PGD {_size(epsilon)}"
    note = f"PGD takes {pgd.steps} steps from a random start."
    if pgd.images and pgd.images < experiment.data.extent.test:
        note += f" It attacks the first {pgd.images:,} test images, and FGSM all."
    return Table(
        "Top-1 accuracy (%) under white-box PGD, beside FGSM.", columns, "metric", note=note
    )
