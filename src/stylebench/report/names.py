"""Names of the metrics that come in families. They are also valid MLflow keys."""


def grey_levels(epsilon: float) -> str:
    return f"{epsilon * 255:.10g}"


def fgsm_top1(epsilon: float) -> str:
    return f"fgsm_top1_eps{grey_levels(epsilon)}"


def fusion(measure: str, rounds: int) -> str:
    return f"fusion_{measure}_m{rounds}"
