"""The names of metrics, which are also valid MLflow keys, and the evaluation behind each."""

from stylebench.spec.experiment import Experiment

# The evaluations that weigh the base test against m copies of each image.
FUSIONS = ("fusion", "fusion_by_class", "tta")
TIMES = {"train_hours": "train", "test_seconds": "timing", "fusion_seconds": "timing"}
STYLED = "styled_"


def grey_levels(epsilon: float) -> str:
    return f"{epsilon * 255:.10g}"


def fgsm_top1(epsilon: float) -> str:
    return f"fgsm_top1_eps{grey_levels(epsilon)}"


def pgd_top1(epsilon: float) -> str:
    return f"pgd_top1_eps{grey_levels(epsilon)}"


def styled_top1(name: str) -> str:
    return f"{STYLED}{name}_top1"


def fused(evaluation: str, measure: str, rounds: int) -> str:
    return f"{evaluation}_{measure}_m{rounds}"


def evaluations_by_metric(experiment: Experiment) -> dict[str, str]:
    """Every metric that `experiment` offers."""
    return {
        "top1": "clean",
        "top5": "clean",
        "ece": "clean",
        **{fgsm_top1(epsilon): "fgsm" for epsilon in experiment.fgsm.epsilons},
        **{pgd_top1(epsilon): "pgd" for epsilon in experiment.pgd.epsilons},
        **{
            fused(evaluation, measure, rounds): evaluation
            for evaluation in FUSIONS
            for measure in ("top1", "gain", "beta")
            for rounds in experiment.fusion.rounds
        },
        **{styled_top1(name): STYLED + name for name in experiment.all_styled_tests},
        **TIMES,
    }
