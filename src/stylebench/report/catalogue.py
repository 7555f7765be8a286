"""The standard tables, which a study of one experiment gets without declaring them."""

from stylebench.report.tables import Table
from stylebench.spec import metrics as names
from stylebench.spec.experiment import Experiment

CROSS_FITTED = "Each half of a split is scored with the β that is best on its other half."


def standard_tables(experiment: Experiment) -> dict[str, Table]:
    attacks = {
        names.fgsm_top1(e): f"ε {names.grey_levels(e)}/255" for e in experiment.fgsm.epsilons
    }

    def by_rounds(measure: str) -> dict[str, str]:
        return {names.fused("fusion", measure, m): f"m = {m}" for m in experiment.fusion.rounds}

    return {
        "main": Table("Top-1 accuracy (%) after the last epoch.", {"top1": "top-1"}, "split"),
        "top5": Table("Top-5 accuracy (%) after the last epoch.", {"top5": "top-5"}, "split"),
        "fgsm": Table("Top-1 accuracy (%) under white-box FGSM.", attacks, "metric"),
        "fusion": Table(
            f"Top-1 accuracy (%) with m rounds of fusion inference. {CROSS_FITTED}",
            by_rounds("top1"),
            "metric",
        ),
        "fusion-gain": Table(
            f"Points of top-1 accuracy that m rounds of fusion inference add to the same "
            f"network's base test. {CROSS_FITTED}",
            by_rounds("gain"),
            "metric",
            differences=False,
        ),
    }
